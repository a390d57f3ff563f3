package sheet

import "testing"

func TestNoCellIsAFormula(t *testing.T) {
	for cell, want := range map[string]string{
		"": "", "a=b": "a=b", "=1+1": "'=1+1", "\t@SUM(A1)": "'\t@SUM(A1)", "＝1": "'＝1", `a; "-2`: `a;' "-2`,
	} {
		if got := Inert(cell); got != want {
			t.Errorf("%q becomes %q, want %q", cell, got, want)
		}
	}
}
