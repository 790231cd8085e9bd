# Pinned tools live outside the repository. A version is part of its folder's name,
# and a folder gets that name only when its install is complete.
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tailgate

PYSPARK_VERSION := 4.1.2
GOLANGCI_VERSION := v2.15.0
THRIFT_VERSION := 0.22.0

pom_hash = $(firstword $(shell cksum integration/tools/$(1).pom.xml))
PYSPARK := $(CACHE)/pyspark-$(PYSPARK_VERSION)
KAFKA := $(CACHE)/kafka-$(call pom_hash,kafka)
CHECKSTYLE := $(CACHE)/checkstyle-$(call pom_hash,checkstyle)
GOLANGCI := $(CACHE)/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint
THRIFT ?= $(CACHE)/thrift-$(THRIFT_VERSION)/bin/thrift

.PHONY: build test race vet lint interop generate

build:
	go build -o tailgate ./cmd/tailgate

test:
	go test ./...

race:
	go test -race ./...

vet:
	go vet -tags interop ./...

lint: $(GOLANGCI) $(CHECKSTYLE)
	$(GOLANGCI) run ./...
	java -cp '$(CHECKSTYLE)/*' com.puppycrawl.tools.checkstyle.Main \
		-c integration/tools/checkstyle.xml integration/testdata

interop: $(PYSPARK) $(KAFKA)
	INTEROP_SPARK_HOME=$(PYSPARK)/pyspark INTEROP_KAFKA_JARS=$(KAFKA) \
		go test -tags interop -count=1 -timeout 15m -v -run '^TestInterop' ./integration

generate: $(THRIFT)
	$(THRIFT) --gen go:skip_remote -out thrift thrift/tcli.thrift
	gofmt -w thrift/tcli

$(PYSPARK):
	rm -rf $@.part
	python3 -m pip install --quiet --use-pep517 --no-deps --no-compile --no-cache-dir \
		--target $@.part pyspark==$(PYSPARK_VERSION)
	mv $@.part $@

$(KAFKA): POM := kafka
$(CHECKSTYLE): POM := checkstyle
$(KAFKA) $(CHECKSTYLE):
	rm -rf $@.part
	mvn --batch-mode --quiet -f integration/tools/$(POM).pom.xml -Dmaven.repo.local=$(CACHE)/maven \
		org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies -DoutputDirectory=$@.part
	mv $@.part $@

$(GOLANGCI):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

$(CACHE)/thrift-$(THRIFT_VERSION)/bin/thrift:
	micromamba create --yes --quiet --prefix $(CACHE)/thrift-$(THRIFT_VERSION) \
		--channel conda-forge thrift-compiler=$(THRIFT_VERSION)
