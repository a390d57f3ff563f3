package schemas

import "testing"

func TestIDsAreComparedAsTheyLook(t *testing.T) {
	for written, want := range map[string]string{
		"\x1b[01;31m\x1b[Kp-17\x1b[m\x1b[K": "p-17", // from grep --color=always
		"p-\x1b[38:5:9m17\x1b[39m":          "p-17",
		"\ufeffp-17":                        "p-17",
		"\u202ap-\u200b17\u202c\u00a0":      "p-17",
		"p-17\x1a":                          "p-17",
		"Jose\u00ad\u0301\u00a0M":           "Jos\u00e9 M",
		"12\x1f3":                           "12\x1f3",
		"room[12m":                          "room[12m",
		"\u200b":                            "\u200b",
	} {
		if got := CleanID(written); got != want {
			t.Errorf("%q is compared as %q, want %q", written, got, want)
		}
	}
	for _, id := range []string{"\u200b", "\x1b[31m0\x1b[39m", "N/A\u200e"} {
		if !IsFiller(id) {
			t.Errorf("%q passes for an id", id)
		}
	}
}

// Ids are cleaned by readers and again as they are stored, and must come out the same.
func FuzzCleanIDTwice(f *testing.F) {
	for _, id := range []string{"a\x1b[\x1b[0m0mb", "a\x1b\u200b[0m", "a\x1b[\u212a", "\x1b[m \u200b", "e\x1b[m\u0301", "\u2000\u200b\u2000\u200b"} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		if once := CleanID(id); CleanID(once) != once {
			t.Errorf("%q becomes %q, and then %q", id, once, CleanID(once))
		}
	})
}
