"""The verbs (plan, run, report and the rest), which join the other parts."""
