# make install, uninstall and deb; included by the top Makefile.

PREFIX ?= /usr/local
bin_folder = $(DESTDIR)$(PREFIX)/bin
man_folder = $(DESTDIR)$(PREFIX)/share/man/man1
completion_folder = $(DESTDIR)$(PREFIX)/share/bash-completion/completions
data_folder = $(DESTDIR)$(PREFIX)/share/clusterrun
doc_folder = $(DESTDIR)$(PREFIX)/share/doc/clusterrun

# $(call install_trees,FOLDERS,DESTINATION) leaves out what trying the examples left in them.
install_trees = find $1 -type f ! -name '.*' ! -path '*/results/*' ! -path '*/porting/nbody-*' \
	! -path '*/own/primes' \
	-exec sh -c 'for f; do install -Dm 644 "$$f" "$$0/$$f" || exit; done' "$2" {} +

.PHONY: install uninstall deb
install: all
	install -Dm 755 $(BUILD)/clusterrun "$(bin_folder)/clusterrun"
	install -Dm 644 packaging/completion.bash "$(completion_folder)/clusterrun"
	install -d "$(man_folder)"
	sed 's|@PREFIX@|$(subst &,\&,$(PREFIX))|' packaging/clusterrun.1 >"$(man_folder)/clusterrun.1"
	chmod 644 "$(man_folder)/clusterrun.1"
	@$(call install_trees,jobs cluster,$(data_folder))
	@$(call install_trees,README.md docs,$(doc_folder))

uninstall:
	rm -f "$(bin_folder)/clusterrun" "$(man_folder)/clusterrun.1" "$(completion_folder)/clusterrun"
	rm -rf "$(data_folder)" "$(doc_folder)"

deb: all
	@rm -rf $(BUILD)/deb
	@$(MAKE) -s install DESTDIR=$(BUILD)/deb/debian/clusterrun PREFIX=/usr
	@packaging/make-deb $(BUILD)/deb $(VERSION) $(BUILD)
