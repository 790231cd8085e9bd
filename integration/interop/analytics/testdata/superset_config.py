"""Superset's settings for run_superset.py."""

SECRET_KEY = "only-for-this-test-and-long-enough-to-sign-with"
SQLALCHEMY_DATABASE_URI = "sqlite://"
WTF_CSRF_ENABLED = False
TALISMAN_ENABLED = False
LOG_LEVEL = "ERROR"
# This gives the role every right, without the slow `superset init`.
FAB_ROLES = {"Admin": [[".*", ".*"]]}
