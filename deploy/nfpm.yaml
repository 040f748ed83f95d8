# The .deb and .rpm packages; scripts/package sets ARCH and VERSION.
name: jvmsight
arch: ${ARCH}
version: ${VERSION}
section: admin
maintainer: The jvmsight authors
license: Apache-2.0 AND (MIT OR GPL-2.0-only)
description: |-
  Shows where a JVM's CPU goes and why it pauses
  jvmsight watches Java virtual machines from the kernel with eBPF. It needs
  no agent, no JVM flag and no restart.
contents:
  - src: build/${ARCH}/jvmsight
    dst: /usr/bin/jvmsight
    expand: true
    file_info: {mode: 0755}
  - src: deploy/jvmsight.service
    dst: /usr/lib/systemd/system/jvmsight.service
    file_info: {mode: 0644}
  - src: build/LICENSES.txt
    dst: /usr/share/doc/jvmsight/copyright
    file_info: {mode: 0644}
  - src: build/manual/jvmsight.1.gz
    dst: /usr/share/man/man1/jvmsight.1.gz
    file_info: {mode: 0644}
  - src: build/manual/jvmsight.bash
    dst: /usr/share/bash-completion/completions/jvmsight
    file_info: {mode: 0644}
  - src: build/manual/_jvmsight
    dst: /usr/share/zsh/vendor-completions/_jvmsight
    packager: deb
    file_info: {mode: 0644}
  - src: build/manual/_jvmsight
    dst: /usr/share/zsh/site-functions/_jvmsight
    packager: rpm
    file_info: {mode: 0644}
  - src: build/manual/jvmsight.fish
    dst: /usr/share/fish/vendor_completions.d/jvmsight.fish
    file_info: {mode: 0644}
