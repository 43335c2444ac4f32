package expr

// CallCanFail reports whether e is a call that may raise an error of its own, those of its arguments aside.
func (e *Expr) CallCanFail() bool { return e.Op == OpCall && e.Func.CanFail && !e.safeCall() }
