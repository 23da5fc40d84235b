#!/bin/sh
test -e /compiler && echo build >>/trace
