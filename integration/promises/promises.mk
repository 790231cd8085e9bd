# `make promises` checks that the tree keeps what each release has promised. doc.go says what that is.

# The released commits. To release, add one here.
RELEASES := 1eab9f535cc6c6ac4b6ecb79f0d84e04af62a384

APIDIFF_VERSION := v0.0.0-20261211212107-2c960c75c82f
APIDIFF := $(CACHE)/apidiff-$(APIDIFF_VERSION)/apidiff
RELEASE_FOLDERS := $(addprefix $(CACHE)/release-,$(RELEASES))

.PHONY: promises
promises: $(APIDIFF) $(addsuffix /tailgate,$(RELEASE_FOLDERS))
	PROMISES_APIDIFF=$(APIDIFF) PROMISES_RELEASES='$(RELEASE_FOLDERS)' \
		go test -tags interop -count=1 ./integration/promises

$(APIDIFF):
	GOBIN=$(@D) go install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)

# A release's folder holds its source, and its binary once that is complete. The folder is not renamed after the build,
# because Go's build cache goes by the path, and the tests load these packages again.
$(CACHE)/release-%/tailgate:
	@git cat-file -e '$*^{commit}' 2>/dev/null || { \
		echo 'make promises needs the released commit $*, and this folder has no git history with it.' >&2; \
		echo 'Use a full clone, or run: git fetch --unshallow' >&2; exit 1; }
	rm -rf $(@D)
	mkdir -p $(@D)
	git archive --output $(@D)/source.tar $*
	tar -xf $(@D)/source.tar -C $(@D)
	rm $(@D)/source.tar
	go build -C $(@D) -buildvcs=false -o $@.part ./cmd/tailgate
	mv $@.part $@
