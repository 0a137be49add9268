def arm(recurred, of, passed=None, crashed=0):
    """Unless `passed` says otherwise, the task passes exactly when the failure stays away."""
    outcomes = [n < recurred for n in range(of)]
    graded = [not outcome for outcome in outcomes] if passed is None else [n >= of - passed for n in range(of)]
    return [{"failure_recurred": r, "task_passed": p} for r, p in zip(outcomes, graded, strict=True)] + [None] * crashed


WORKS = {"control": arm(11, 15), "treatment": arm(1, 15)}
USELESS = {"control": arm(15, 15), "treatment": arm(15, 15)}
FIXED = {"control": arm(10, 15), "treatment": arm(0, 15)}
REVERTED = {"control": arm(13, 15), "treatment": arm(10, 15)}
CERTIFICATE = {"kind": "exact", "calls_matched": 4, "random_streams": 1, "configuration": {"model": "m"}}
