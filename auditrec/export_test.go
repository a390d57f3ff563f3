package auditrec

// SetLongLog lets small tests reach what is done for long logs.
func (h *History) SetLongLog(bytes int) { h.longLog = bytes }
