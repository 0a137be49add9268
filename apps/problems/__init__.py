"""Problems: incidents grouped by what went wrong, their states, and what is known of each."""
