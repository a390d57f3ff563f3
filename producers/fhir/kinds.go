package fhir

import (
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// The resource types that the code names.
const (
	allergyIntolerance       = "AllergyIntolerance"
	composition              = "Composition"
	condition                = "Condition"
	diagnosticReport         = "DiagnosticReport"
	documentReference        = "DocumentReference"
	immunization             = "Immunization"
	medicationAdministration = "MedicationAdministration"
	medicationRequest        = "MedicationRequest"
	medicationStatement      = "MedicationStatement"
	observation              = "Observation"
	procedure                = "Procedure"
	procedureRequest         = "ProcedureRequest" // STU3's ServiceRequest, like the next
	referralRequest          = "ReferralRequest"
	serviceRequest           = "ServiceRequest"

	auditEvent       = "AuditEvent"
	binary           = "Binary"
	bundle           = "Bundle"
	device           = "Device"
	encounter        = "Encounter"
	medication       = "Medication"
	organization     = "Organization"
	patient          = "Patient"
	person           = "Person"
	practitioner     = "Practitioner"
	practitionerRole = "PractitionerRole"
	provenance       = "Provenance"
	relatedPerson    = "RelatedPerson"
)

var (
	recordKinds = []string{
		observation, condition, medicationRequest, procedure, diagnosticReport, immunization, allergyIntolerance,
		documentReference, composition, medicationAdministration, medicationStatement, serviceRequest, procedureRequest, referralRequest,
	}
	// supportingKinds have a shape of their own, but are not records.
	supportingKinds = []string{auditEvent, encounter, medication, organization, patient, practitioner, practitionerRole, provenance}

	// chartKinds are the other types of STU3, R4 and R5 that can be about a patient.
	chartKinds = setOf(`Account AdverseEvent Appointment AppointmentResponse Basic Binary BiologicallyDerivedProductDispense
		BodySite BodyStructure Bundle CarePlan CareTeam ChargeItem Claim ClaimResponse ClinicalImpression Communication
		CommunicationRequest Consent Contract Coverage CoverageEligibilityRequest CoverageEligibilityResponse DetectedIssue
		Device DeviceAssociation DeviceDispense DeviceRequest DeviceUsage DeviceUseStatement DocumentManifest EligibilityRequest
		EncounterHistory EnrollmentRequest EpisodeOfCare ExplanationOfBenefit FamilyMemberHistory Flag GenomicStudy Goal Group
		GuidanceResponse ImagingManifest ImagingSelection ImagingStudy ImmunizationEvaluation ImmunizationRecommendation Invoice
		List MeasureReport Media MedicationDispense MolecularSequence NutritionIntake NutritionOrder Person QuestionnaireResponse
		RelatedPerson RequestGroup RequestOrchestration ResearchSubject RiskAssessment Schedule Sequence Specimen SupplyDelivery
		SupplyRequest Task Transport VisionPrescription`)

	// impersonalKinds are known never to hold a patient's data. Any other type may.
	impersonalKinds = setOf(`ActivityDefinition ActorDefinition AdministrableProductDefinition CapabilityStatement CatalogEntry
		ChargeItemDefinition Citation ClinicalUseDefinition CodeSystem CompartmentDefinition ConceptMap ConditionDefinition
		DataElement DeviceDefinition Endpoint EventDefinition Evidence EvidenceReport EvidenceVariable ExampleScenario
		ExpansionProfile FormularyItem GraphDefinition HealthcareService ImplementationGuide Ingredient InsurancePlan Library
		Location ManufacturedItemDefinition Measure Medication MedicationKnowledge MedicinalProduct MedicinalProductDefinition
		MessageDefinition NamingSystem NutritionProduct ObservationDefinition OperationDefinition OperationOutcome Organization
		OrganizationAffiliation PackagedProductDefinition PlanDefinition Practitioner PractitionerRole Questionnaire
		RegulatedAuthorization Requirements ResearchStudy SearchParameter ServiceDefinition Slot SpecimenDefinition
		StructureDefinition StructureMap Subscription SubscriptionStatus SubscriptionTopic Substance SubstanceDefinition
		TerminologyCapabilities TestPlan TestReport TestScript ValueSet`)
)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func isRecord(kind string) bool { return slices.Contains(recordKinds, kind) }

func isRequest(kind string) bool {
	return kind == medicationRequest || kind == serviceRequest || kind == procedureRequest || kind == referralRequest
}

func isDocument(kind string) bool { return kind == documentReference || kind == composition }

// isLay reports whether a type stands for a patient or someone close to one.
func isLay(kind string) bool { return kind == patient || kind == relatedPerson }

// isOwned reports whether all that Credence keeps of a type is whose it is.
func isOwned(kind string) bool {
	return !isRecord(kind) && !slices.Contains(supportingKinds, kind) && kind != bundle && !impersonalKinds[kind] && isTypeName(kind)
}

// usable reports whether a resource type has a shape.
func usable(kind string) bool {
	return isRecord(kind) || slices.Contains(supportingKinds, kind) || isOwned(kind)
}

// isKnown tells a resource type from other capitalised words in a path or a text.
func isKnown(kind string) bool {
	return isRecord(kind) || slices.Contains(supportingKinds, kind) || chartKinds[kind] || impersonalKinds[kind]
}

// miscased refuses a type that would have a shape of its own in other letter
// case. Passing over it would quietly leave records without their authors.
func miscased(kind string) error {
	if isKnown(kind) {
		return nil
	}
	for _, known := range slices.Concat(recordKinds, supportingKinds, []string{bundle}) {
		if strings.EqualFold(kind, known) {
			return schemas.Refusal(schemas.CauseUnknownType, "FHIR is case-sensitive: write resourceType as %s", known)
		}
	}
	return nil
}
