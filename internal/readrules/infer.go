package readrules

// infer judges a read by the log.
func (w *Workday) infer(s *setting, n *norm) *ground {
	fits := s.fit >= acquainted && n.relativeFit(s) > 0.4
	switch {
	case s.hasty && !fits && w.isBrowsing(s, n):
		return browsing
	case s.sparse && !s.chart.watched:
		return w.inferSparse(s)
	case s.care == careNow:
		return w.inferInCare(s, n)
	}
	return w.inferWithoutCare(s, n)
}

// isBrowsing reports whether a hasty read is foreign to the reader's job. Where glancing is
// part of the job, as in an emergency department, only haste over settled patients, or over another team's, is.
// A day that is just busy has its glances spread out, or has notes in those charts.
func (w *Workday) isBrowsing(s *setting, n *norm) bool {
	if !s.inRun || n.wroteHasty >= several {
		return false
	}
	return n.teamFit > 0 && n.relativeFit(s) <= 0.25 || w.hasHabit() && (w.overload || w.keepsToOwnPatients() && n.hasty > n.lone ||
		w.seesPatientsAgain() && (s.forerunners > several || s.care != careNow && n.unattended == 0))
}

// inferSparse asks only whether the reader and the chart's other users have any patient in common.
func (w *Workday) inferSparse(s *setting) *ground {
	switch {
	case s.acquainted:
		return worksWithTeam
	case w.hasHabit():
		return otherTeam
	}
	return tooLittleHistory
}

// inferInCare judges a read of a patient who was in care.
func (w *Workday) inferInCare(s *setting, n *norm) *ground {
	switch {
	case w.standsOut(s, n) || s.chart.watched && s.fit < teammates && (n.isCrowded(s) && !w.servesAllComers() || w.offShift):
		return noKnownPart
	case w.isOtherTeams(s, n):
		return otherTeam
	case w.isOffShiftStranger(s):
		return notAtWork
	case s.fit >= acquainted && w.looksWithColleagues(s, n):
		return onlyGlances
	case s.fit >= acquainted:
		return worksWithTeam
	case !w.hasHabit():
		return tooLittleHistory
	case n.teamFit > 0 && s.forerunners <= several && !s.ahead:
		return justArriving
	}
	return careGoingOn
}

// standsOut reports whether a reader who keeps to a team fits a watched patient's far less than their others'.
func (w *Workday) standsOut(s *setting, n *norm) bool {
	return s.chart.watched && w.seesPatientsAgain() && n.relativeFit(s) < 0.5
}

// isOtherTeams reports whether a reader who spent the day with one team opened the chart of another's
// patient. It asks less fit of a patient who is just arriving, whom several wards may be looking at.
func (w *Workday) isOtherTeams(s *setting, n *norm) bool {
	if n.teamFit == 0 || s.worksWithNamed {
		return false
	}
	fit := n.relativeFit(s)
	if s.attends() {
		fit *= 2 // doctors have patients who lie on other wards
	}
	switch {
	case s.isSettled() && n.teamFit > closeTeam && fit <= 0.2:
		return true // even a desk that serves all comers has them from its own clinic
	case w.servesAllComers() || 4*n.lone > n.reads || n.isConsulting():
		return false
	case n.isCrowded(s) && s.isSettled() && w.seesPatientsAgain() && n.usualFit > 0.25:
		return fit <= 0.6 // a crowd holds some of everybody's colleagues
	case n.isCrowded(s) && w.keepsToOwnPatients():
		return fit <= 0.5
	case s.forerunners > 5*several && w.seesPatientsAgain() && 2*s.strangers < s.people && n.teamFit > 2*teammates:
		return fit <= 0.45 // in a small hospital hardly anybody is a stranger
	case s.forerunners > 4*several && w.keepsToOwnPatients():
		return fit <= 1.0/3
	case s.isSettled(), s.forerunners > several && w.keepsToOwnPatients():
		return fit <= 0.25
	case s.forerunners <= 1 && n.midStay > 1:
		return false
	}
	// A thin log has few forerunners for anybody. The day's one read among strangers still stands out.
	return n.isForeign(s) && n.foreign == 1 && n.reads > 1 && 5*s.people > 4*n.usualPeople
}

// isOffShiftStranger reports whether someone who was not at work looked in on a patient
// in the middle of other people's care. A consultant comes back to the chart, or writes.
func (w *Workday) isOffShiftStranger(s *setting) bool {
	if !w.offShift || s.attends() || s.forerunners <= several || 3*s.strangers <= s.people {
		return false
	}
	if w.idleDays >= several && w.staff == (Staff{}) && s.logIsSeasoned && s.fit <= acquainted {
		return true // with no word from the staff feed, this is all that shows of someone who has left
	}
	if w.idleDays < 2 && len(w.reads) >= several && s.isGlance() {
		return false // a slack day
	}
	return w.returns > 0.15 && s.fit <= 0.1 || w.workingDays < 2 && s.logIsSeasoned && s.fit < acquainted/2
}

// looksWithColleagues reports whether the only sign of care is the glances of the
// reader's own colleagues. Those who look together do not explain each other.
func (w *Workday) looksWithColleagues(s *setting, n *norm) bool {
	return !s.attended && s.strangers < several && w.keepsToOwnPatients() && n.expectsAttendance()
}

// inferWithoutCare judges a read of a patient who was not in care.
func (w *Workday) inferWithoutCare(s *setting, n *norm) *ground {
	routine := n.isRoutine(s)
	switch {
	case routine && s.care == carePast:
		return readsAfterCare
	case s.chart.watched:
		return noKnownPart
	case routine:
		return readsWithoutCare
	case s.fit >= acquainted && !n.isWardDay() && !w.looksWithColleagues(s, n):
		return worksWithTeam
	case s.pastFit >= teammates:
		return followingUp
	case n.isAmongPrepared(s):
		return preparingVisits
	case s.isGlance() && !s.hasty && n.isClinicDay() && (s.fit > 0 || n.unattended >= 2 && (n.teamFit > 0.4 || w.servesAllComers())):
		return glanceInClinic
	case w.workingDays < 2 && n.reads <= several && (s.care == carePast || s.days.count() == 1):
		return tooLittleHistory
	case s.care == careNone:
		return noCare
	}
	return careEnded
}
