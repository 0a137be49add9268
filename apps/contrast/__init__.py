"""Why a run failed, with no diagnosis and no LLM: its signs, and how it differs from passed runs of like tasks."""
