#!/bin/sh
echo fetch >>/trace
