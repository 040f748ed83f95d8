#!/bin/sh
# Returns once a file exists, or its directory no longer does.
while [ ! -e "$1" ] && [ -d "${1%/*}" ]; do sleep 0.05; done
