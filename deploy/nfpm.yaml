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
