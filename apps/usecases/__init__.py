"""Every change that a person, a program or a job can make, one file for each subject.

A use case begins a transaction, locks and reloads its rows, checks rights, changes, and calls what follows in order:
index, group, classify, queue retraining, record the event. A row that it is handed only says which one is meant.

Locks are taken in this order: a project, an incident, the project's problems.
"""
