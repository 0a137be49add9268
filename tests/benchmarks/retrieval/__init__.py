"""Retrieval benchmarks. Each runs on a throwaway hub with the real pipeline, so Django is set up here."""

import os

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()
