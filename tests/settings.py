"""The hub's settings over a throwaway data folder. Downloads are shared with the default hub, so they happen once."""

import atexit
import os
import secrets
import shutil
import tempfile

from errorhub import paths

_downloads = paths.downloads_dir()
# Not below pytest's own folder, which is too deep for a socket and closed to the account that Postgres runs as.
_data_dir = tempfile.mkdtemp(prefix="errorhub-test-", dir="/tmp")
atexit.register(shutil.rmtree, _data_dir, ignore_errors=True)

for _name in [name for name in os.environ if name.startswith("ERRORHUB_") or name == "DATABASE_URL"]:
    del os.environ[_name]
os.environ.update(
    ERRORHUB_DATA_DIR=_data_dir, ERRORHUB_DOWNLOADS_DIR=str(_downloads), ERRORHUB_SECRET_KEY=secrets.token_hex(32)
)

from errorhub.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # the real one is slow on purpose
