"""Every change that a person or a program can ask for, one file for each subject."""
