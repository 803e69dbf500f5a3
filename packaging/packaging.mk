# Installing and packaging (docs/install.md). Included by the Makefile.
PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*RS_VERSION "\(.*\)"/\1/p' include/base/version.h)
DIST_FILES := .ci .clang-format .clang-tidy .gitignore CHANGELOG.md LICENSE Makefile README.md \
	analysis docs examples include packaging plots scripts src tests

# Through the environment, which needs no quoting.
install uninstall: export PREFIX := $(PREFIX)
install uninstall: export DESTDIR := $(DESTDIR)

install: $(BUILD)/rocescope
	packaging/install.sh install $<

uninstall:
	packaging/install.sh uninstall

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/rocescope-$(VERSION).tar.gz --transform 's,^,rocescope-$(VERSION)/,S' \
		--sort=name --owner=0 --group=0 --numeric-owner --mode=u+w,go=rX --exclude-backups \
		$(DIST_FILES)

deb: $(BUILD)/rocescope
	packaging/deb.sh $< $(VERSION) $(BUILD)

.PHONY: install uninstall dist deb
