"""They take minutes, so they run only when named: python3 deploy/hub.py test tests/faults [--long]"""
