# Pinned tools live outside the repository. A version is part of its folder's name,
# and a folder gets that name only when its install is complete.
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tailgate

PYSPARK_VERSION := 4.1.2
# flink.pom.xml names the same version.
FLINK_VERSION := 2.2.1
TRINO_VERSION := 434
TRINO_PLUGINS := tpch memory blackhole password-authenticators
REGISTRY_VERSION := 2.3.1.Final
GOLANGCI_VERSION := v2.15.0
THRIFT_VERSION := 0.22.0
JDBC_JARS := $(foreach version,2.3.9 3.1.3 4.0.1 4.1.0,org.apache.hive:hive-jdbc:$(version):jar:standalone) \
	org.apache.kyuubi:kyuubi-hive-jdbc-shaded:1.7.0 org.slf4j:slf4j-api:1.7.36

hash = $(firstword $(shell cksum integration/tools/$(1)))
pom_hash = $(call hash,$(1).pom.xml)
PYSPARK := $(CACHE)/pyspark-$(PYSPARK_VERSION)
KAFKA := $(CACHE)/kafka-$(call pom_hash,kafka)
FLINK := $(CACHE)/flink-libraries-$(FLINK_VERSION)
FLINK_JARS := $(CACHE)/flink-jars-$(call pom_hash,flink)
TRINO := $(CACHE)/trino-$(TRINO_VERSION)-$(firstword $(shell echo $(TRINO_PLUGINS) | cksum))
REGISTRY := $(CACHE)/apicurio-registry-$(REGISTRY_VERSION)
JDBC_DRIVERS := $(CACHE)/jdbc-drivers-$(firstword $(shell echo $(JDBC_JARS) | cksum))
PYTHON_CLIENTS := $(CACHE)/python-clients-$(call hash,requirements.txt)
NODE_CLIENTS := $(CACHE)/node-clients-$(call hash,package.json)
SLAPD := $(CACHE)/slapd-debian
CHECKSTYLE := $(CACHE)/checkstyle-$(call pom_hash,checkstyle)
GOLANGCI := $(CACHE)/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint
THRIFT ?= $(CACHE)/thrift-$(THRIFT_VERSION)/bin/thrift
MAVEN := mvn --batch-mode --quiet -Dmaven.repo.local=$(CACHE)/maven org.apache.maven.plugins:maven-dependency-plugin:3.8.1
RUN ?= ^TestInterop
RUNS ?= 3

.PHONY: build test race vet lint fuzz interop bench bench-memory generate

build:
	go build -o tailgate ./cmd/tailgate

test:
	go test ./...

race:
	go test -race ./...

vet:
	go vet -tags interop ./...

# Each run starts from the seeds in its test and makes a fixed number of tries.
FUZZ_TARGETS := internal/wire:FuzzAccept internal/wire:FuzzDecodeRows engine/hive:FuzzReadRows internal/sql/sqltext:FuzzLex internal/sql/sqltext:FuzzSpell \
	engine/duckdb/internal/runtime/stream:FuzzDDL engine/duckdb/internal/frontend/hivesql:FuzzRewrite internal/kafka/kafka:FuzzBatches \
	internal/security/redact:FuzzSQL engine/duckdb:FuzzOnlyReads
FUZZ_TIME ?= 20000x
fuzz:
	$(foreach target,$(FUZZ_TARGETS),go test ./$(subst :, -run '^$$' -fuzz ,$(target)) -fuzztime $(FUZZ_TIME) -fuzzminimizetime 100x &&) true

bench-memory:
	go test ./integration -run '^$$' -bench '^BenchmarkMemory' -benchtime 1x -timeout 30m

lint: $(GOLANGCI) $(CHECKSTYLE) $(PYTHON_CLIENTS) $(NODE_CLIENTS)
	$(GOLANGCI) run ./...
	java -cp '$(CHECKSTYLE)/*' com.puppycrawl.tools.checkstyle.Main \
		-c integration/tools/checkstyle.xml integration/testdata
	$(PYTHON_CLIENTS)/bin/ruff check --no-cache --line-length 140 --select E,F,W,I,B,UP integration/testdata
	NODE_PATH=$(NODE_CLIENTS)/node_modules $(NODE_CLIENTS)/node_modules/.bin/eslint --config integration/tools/eslint.config.cjs \
		integration/testdata gateway/internal/console/static

PEERS := INTEROP_SPARK_HOME=$(PYSPARK)/pyspark INTEROP_KAFKA_JARS=$(KAFKA) INTEROP_FLINK_HOME=$(FLINK)/pyflink INTEROP_FLINK_JARS=$(FLINK_JARS)

bench: $(PYSPARK) $(KAFKA) $(FLINK) $(FLINK_JARS)
	$(PEERS) go test -tags interop -run '^$$' -bench '^BenchmarkPeers$$/$(BENCH)' -benchtime 1x -timeout 2h ./integration -args -runs $(RUNS)

interop: $(PYSPARK) $(KAFKA) $(REGISTRY) $(FLINK) $(FLINK_JARS) $(TRINO) $(JDBC_DRIVERS) $(PYTHON_CLIENTS) $(NODE_CLIENTS) $(SLAPD)
	$(PEERS) INTEROP_TRINO_HOME=$(TRINO) INTEROP_REGISTRY_HOME=$(REGISTRY) \
		INTEROP_JDBC_DRIVERS=$(JDBC_DRIVERS) INTEROP_PYTHON_CLIENTS=$(PYTHON_CLIENTS) INTEROP_NODE_CLIENTS=$(NODE_CLIENTS) \
		INTEROP_SLAPD=$(SLAPD) \
		go test -tags interop -count=1 -timeout 22m -v -run '$(RUN)' ./integration

generate: $(THRIFT)
	$(THRIFT) --gen go:skip_remote -out thrift thrift/tcli.thrift
	gofmt -w thrift/tcli

$(PYSPARK): PACKAGE := pyspark==$(PYSPARK_VERSION)
$(FLINK): PACKAGE := apache-flink-libraries==$(FLINK_VERSION)
$(PYTHON_CLIENTS): PACKAGE := --requirement integration/tools/requirements.txt
$(PYSPARK) $(FLINK) $(PYTHON_CLIENTS):
	rm -rf $@.part
	python3 -m pip install --quiet --use-pep517 --no-deps --no-compile --no-cache-dir \
		--target $@.part $(PACKAGE)
	mv $@.part $@

$(KAFKA): POM := kafka
$(CHECKSTYLE): POM := checkstyle
$(FLINK_JARS): POM := flink
$(KAFKA) $(CHECKSTYLE) $(FLINK_JARS):
	rm -rf $@.part
	$(MAVEN):copy-dependencies -f integration/tools/$(POM).pom.xml -DoutputDirectory=$@.part
	mv $@.part $@

# Each driver is one jar with all that it needs, and a pom can depend on only one version.
$(JDBC_DRIVERS):
	rm -rf $@.part
	$(foreach driver,$(JDBC_JARS),$(MAVEN):copy -Dartifact=$(driver) -DoutputDirectory=$@.part &&) true
	mv $@.part $@

$(REGISTRY):
	rm -rf $@.part
	$(MAVEN):copy -Dartifact=io.apicurio:apicurio-registry-app:$(REGISTRY_VERSION):tar.gz:all -DoutputDirectory=$@.part
	tar -xzf $@.part/*.tar.gz -C $@.part
	rm $@.part/*.tar.gz
	mv $@.part $@

ZOOKEEPER := $(CACHE)/zookeeper-$(call pom_hash,zookeeper)
interop: $(ZOOKEEPER)
interop: export INTEROP_ZOOKEEPER_JARS := $(ZOOKEEPER)
$(ZOOKEEPER):
	rm -rf $@.part
	$(MAVEN):copy-dependencies -f integration/tools/zookeeper.pom.xml -DoutputDirectory=$@.part
	mv $@.part $@

$(NODE_CLIENTS):
	rm -rf $@.part
	mkdir -p $@.part
	cp integration/tools/package.json $@.part
	npm install --silent --ignore-scripts --no-audit --no-fund --prefix $@.part
	mv $@.part $@

# The test points it at these fonts.
CHROMIUM := $(CACHE)/chromium-debian
interop: $(CHROMIUM)
interop: export INTEROP_CHROMIUM := $(CHROMIUM)
$(CHROMIUM): DEBS := chromium chromium-common fonts-inter fonts-jetbrains-mono

# It runs on the system's Java, and only some of its plugins are kept.
$(TRINO):
	rm -rf $@.env $@.part
	micromamba create --yes --quiet --no-deps --prefix $@.env --override-channels --channel conda-forge trino-server=$(TRINO_VERSION)
	mkdir -p $@.part/plugin
	cp -RL $@.env/opt/trino-server/lib $@.part
	cp -RL $(addprefix $@.env/opt/trino-server/plugin/,$(TRINO_PLUGINS)) $@.part/plugin
	rm -rf $@.env
	mv $@.part $@

# Debian keeps only the current build, so these are not pinned. Each is unpacked with the libraries that the machine lacks, which needs no root.
$(SLAPD): DEBS := slapd
$(SLAPD) $(CHROMIUM): APT = apt-get -qq -o Dir::State::Lists=$@.part/lists -o Dir::Cache=$@.part/cache -o Debug::NoLocking=1 -o APT::Sandbox::User=$$(id -un)
$(SLAPD) $(CHROMIUM):
	rm -rf $@.part
	mkdir -p $@.part/lists/partial $@.part/cache/archives/partial
	$(APT) update
	$(APT) install --yes --reinstall --download-only --no-install-recommends $(DEBS)
	for package in $@.part/cache/archives/*.deb; do dpkg-deb --extract "$$package" $@.part || exit; done
	rm -rf $@.part/lists $@.part/cache
	mv $@.part $@

$(GOLANGCI):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

$(CACHE)/thrift-$(THRIFT_VERSION)/bin/thrift:
	micromamba create --yes --quiet --prefix $(CACHE)/thrift-$(THRIFT_VERSION) \
		--channel conda-forge thrift-compiler=$(THRIFT_VERSION)

# docs/install.md explains these. The linker's flags are for sources without their git repository.
PACKAGE_FLAGS ?= -trimpath
PACKAGE_GZIP ?= 9
PACKAGE_MAINTAINER ?= Tailgate maintainers <maintainers@tailgate.invalid>
stamp = -X github.com/tailgate-sql/tailgate/internal/version.$(1)=$(2)
STAMP = $(if $(COMMIT),$(call stamp,commit,$(COMMIT)) $(call stamp,commitTime,$(COMMIT_TIME)) $(call stamp,dirty,$(DIRTY)))

.PHONY: package tarball deb package-files package-binary

package: tarball deb

tarball: package-files
	packaging/tarball.sh dist/files dist $(PACKAGE_GZIP)

deb: package-files
	packaging/deb.sh dist/files dist $(PACKAGE_GZIP) '$(PACKAGE_MAINTAINER)'

package-files: package-binary
	packaging/stage.sh dist/tailgate dist/files

package-binary:
	go build -buildvcs=auto $(PACKAGE_FLAGS) -ldflags '-s -w $(STAMP)' -o dist/tailgate ./cmd/tailgate
