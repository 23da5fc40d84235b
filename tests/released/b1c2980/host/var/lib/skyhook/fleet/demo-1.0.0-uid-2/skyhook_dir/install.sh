#!/bin/sh
echo install >>/trace
