"""Studies as Ray jobs.

On the user's machine, `submitting` packs a `bundle` and `watching` follows the job. On the
cluster's head, `__main__` unpacks it and runs it. The job answers through `bulletins` in its log.
"""
