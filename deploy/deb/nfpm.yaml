# The Debian package. tools/release sets the variables.

name: stagger
version: ${VERSION}
version_schema: none
arch: ${ARCH}
section: net
priority: optional
maintainer: ${MAINTAINER}
homepage: https://github.com/stagger/stagger
description: |
  keep a fleet from hitting a server at the same moment
  stagger finds herds in logs and graphs, spreads cron jobs, and has a caching
  proxy that keeps a fleet within the limits of an API.

  The proxy's systemd unit is neither enabled nor started by this package.
depends:
  - ca-certificates
  - procps # the unit reloads with /bin/kill

contents:
  - {src: "${FOLDER}/stagger", dst: /usr/bin/stagger, expand: true}
  - {src: "${FOLDER}/doc", dst: /usr/share/doc/stagger, type: tree, expand: true}
  - {src: "${MANPAGE}", dst: /usr/share/man/man1/stagger.1.gz, expand: true}
  - {src: deploy/deb/lintian-overrides, dst: /usr/share/lintian/overrides/stagger, file_info: {mode: 0644}}
  - {src: deploy/stagger.service, dst: /usr/lib/systemd/system/stagger.service, file_info: {mode: 0644}}
  - {src: deploy/deb/proxy.yaml, dst: /etc/stagger/proxy.yaml, type: config, file_info: {mode: 0644}}

scripts:
  postinstall: deploy/deb/postinst
  preremove: deploy/deb/prerm
  postremove: deploy/deb/postrm
