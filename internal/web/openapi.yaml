openapi: 3.1.0
info:
  title: Credence
  version: "1"
  description: >-
    Reliability of medical records, and audits of who read them. The security
    of each operation lists the roles that may call it. Responses may gain
    members, so ignore those that you do not know. A request with a token may
    name the caller's `id`, percent-encoded, in the header `Credence-Caller`. It
    is then refused with 409 if the token is someone else's.
paths:
  /healthz:
    get:
      operationId: health
      summary: Whether the process is alive
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Problem"}
  /readyz:
    get:
      operationId: readiness
      summary: Whether the state is loaded and the servers answer
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/openapi.yaml:
    get:
      operationId: openAPI
      summary: This document
      security: [{token: [officer]}, {token: [clinician]}, {token: [patient]}, {token: [proxy]}, {token: [admin]}, {token: [ingest]}]
      responses:
        "200": {description: The document., content: {application/yaml: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/me:
    get:
      operationId: me
      summary: Whose token this is
      security: [{token: [officer]}, {token: [clinician]}, {token: [patient]}, {token: [proxy]}, {token: [admin]}, {token: [ingest]}]
      responses:
        "200": {description: The caller., content: {application/json: {schema: {$ref: "#/components/schemas/Caller"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/session:
    post:
      operationId: signIn
      summary: Exchange the secret of a sign-in link for a token
      description: The secret follows `#sign-in=` in the link. Send it as the bearer token. It works once.
      security: [{link: []}]
      responses:
        "200":
          description: A token that lasts 12 hours.
          content:
            application/json:
              schema:
                type: object
                required: [token, caller]
                properties:
                  token: {type: string}
                  caller: {$ref: "#/components/schemas/Caller"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: signOut
      summary: Revoke a token that came from a sign-in link
      description: Any other token stays as it is.
      security: [{token: [officer]}, {token: [clinician]}, {token: [patient]}, {token: [proxy]}, {token: [admin]}, {token: [ingest]}]
      responses:
        "204": {description: Signed out.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/events:
    post:
      operationId: postEvents
      summary: Take in events
      description: >-
        Takes what `credence run` takes, gzipped or not, and answers once it is
        durable. The content tells the format, and a parameter that is left out has the
        value that the server was started with. Sending a body again is harmless.
      security: [{token: [ingest]}, {token: [admin]}]
      parameters: &reading
        - {name: name, in: query, schema: {type: string}, description: "What to call the body in the list of loads."}
        - {name: type, in: query, schema: {type: string}, description: "The type of a spreadsheet's rows, and of JSON that names none."}
        - {name: timezone, in: query, schema: {type: string}, description: "The zone of times that name none, such as America/Chicago."}
        - {name: map, in: query, schema: {type: array, items: {type: string}}, description: KEY=COLUMN}
        - {name: words, in: query, schema: {type: array, items: {type: string}}, description: WORD=MEANING}
        - {name: preset, in: query, schema: {type: string}, description: The system that exported the spreadsheet.}
        - {name: date-order, in: query, schema: {enum: [dmy, mdy, ymd]}}
        - {name: dated, in: query, schema: {type: string}, description: The date of evidence in a spreadsheet that has no column for it.}
        - {name: encoding, in: query, schema: {type: string}, description: "Such as windows-1252. UTF-8 by default."}
        - {name: shared-ids, in: query, schema: {type: boolean}, description: "FHIR resources under different base URLs have one set of ids. By default those of a second server are refused."}
        - {name: patient-authority, in: query, schema: {type: array, items: {type: string}}, description: "The assigning authority that identifies patients in HL7 v2 and ATNA. By default the server's."}
        - {name: staff-authority, in: query, schema: {type: array, items: {type: string}}, description: "The same for practitioners and providers."}
      requestBody: &file
        required: true
        content: {application/x-ndjson: {}, application/json: {}, application/fhir+json: {}, text/csv: {}, x-application/hl7-v2+er7: {}, application/xml: {}, application/octet-stream: {}}
      responses:
        "200":
          description: What was taken is durable. Look at `refused` for the rest.
          content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}
        "422":
          description: Nothing was taken, and `receipt` says why.
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/fhir:
    post:
      operationId: postNotification
      summary: Take a FHIR subscription's notification
      description: Takes a Bundle or a resource, and answers once it is durable. A token's deliveries of one day are one load.
      security: [{token: [ingest]}]
      requestBody: {required: true, content: {application/fhir+json: {}}}
      responses:
        "200":
          description: What was taken is durable. Each entry that was refused has a warning.
          content: {application/fhir+json: {schema: {$ref: "#/components/schemas/OperationOutcome"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/fhir/{type}/{id}:
    put:
      operationId: putResource
      summary: Take a resource from a FHIR subscription
      security: [{token: [ingest]}]
      parameters: &resource
        - {name: type, in: path, required: true, schema: {type: string}}
        - {name: id, in: path, required: true, schema: {type: string}}
      requestBody: {required: true, content: {application/fhir+json: {}}}
      responses:
        "200":
          description: The resource is durable, or of no use to Credence.
          content: {application/fhir+json: {schema: {$ref: "#/components/schemas/OperationOutcome"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteResource
      summary: Take the deletion of a resource
      security: [{token: [ingest]}]
      parameters: *resource
      responses:
        "204": {description: The deletion is durable.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/checks:
    post:
      operationId: check
      summary: Say what would become of a body, and keep nothing of it
      description: >-
        Takes what `/v1/events` takes. Agents' ids and the FHIR server are held against
        the store. Versions, withdrawals and references are compared within the body alone.
      security: [{token: [admin]}]
      parameters: *reading
      requestBody: *file
      responses:
        "200": {description: The report., content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/patients/{id}/records:
    get:
      operationId: listRecords
      summary: A patient's records with their verdicts, by id
      security: [{token: [officer]}, {token: [clinician]}]
      parameters:
        - $ref: "#/components/parameters/PathID"
        - $ref: "#/components/parameters/QueryID"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/After"
        - {name: digest, in: query, schema: {type: boolean}, description: Adds `digest` to the first page.}
      responses:
        "200":
          description: A page. It is empty for an unknown patient.
          content:
            application/json:
              schema:
                type: object
                required: [records]
                properties:
                  records: {type: array, items: {$ref: "#/components/schemas/Reliability"}}
                  digest: {$ref: "#/components/schemas/Digest"}
                  next: {$ref: "#/components/schemas/Next"}
            text/csv: {schema: {$ref: "#/components/schemas/CSV"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/patients/{id}/confirmations:
    post:
      operationId: confirm
      summary: Confirm a field as the token's practitioner, or take that back
      security: [{token: [clinician]}]
      parameters:
        - $ref: "#/components/parameters/PathID"
        - $ref: "#/components/parameters/QueryID"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [record]
              properties:
                record: {type: string}
                field: {type: string, description: "Without it, each field that the practitioner may confirm."}
                practitioner: {type: string, description: "If given, it must be the token's."}
                withdrawn: {type: boolean}
      responses:
        "200":
          description: The record afterwards. There is a 404 if it lacks the field, and a 422 if the confirmation would not count.
          content: {application/json: {schema: {$ref: "#/components/schemas/Reliability"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/patients/{id}/audits:
    post:
      operationId: audit
      summary: Who read a patient's data
      description: >-
        A patient's audit is an audit command, and shapes recommendations. An
        officer's or a proxy's does not. A page holds the next `limit` accesses by time, of all
        the lists together. For the next page, send the same body with `after`.
      security: [{token: [officer]}, {token: [patient]}, {token: [proxy]}]
      parameters:
        - $ref: "#/components/parameters/PathID"
        - $ref: "#/components/parameters/QueryID"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/After"
      requestBody:
        description: What is left out is not restricted.
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                from: {type: [string, "null"], description: An RFC 3339 time or a date.}
                to: {type: [string, "null"], description: Included. A date means its end.}
                indicators: {$ref: "#/components/schemas/Names", maxItems: 200}
      responses:
        "200":
          description: A page. As CSV, the first also has a row for each time of which the log says nothing.
          content:
            application/json: {schema: {$ref: "#/components/schemas/AuditResult"}}
            text/csv: {schema: {$ref: "#/components/schemas/CSV"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/patients/{id}/recommendations:
    get:
      operationId: recommend
      summary: Audits that a patient should run
      security: [{token: [officer]}, {token: [patient]}, {token: [proxy]}]
      parameters:
        - $ref: "#/components/parameters/PathID"
        - $ref: "#/components/parameters/QueryID"
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100}}
      responses:
        "200": {description: Best first., content: {application/json: {schema: {$ref: "#/components/schemas/Recommendation"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/agents:
    get:
      operationId: listAgents
      summary: Agents that have evidence, each under one of its ids
      security: [{token: [officer]}, {token: [clinician]}]
      parameters:
        - {name: kind, in: query, schema: {$ref: "#/components/schemas/Kind"}}
        - {name: verdict, in: query, schema: {$ref: "#/components/schemas/Verdict"}}
        - {name: order, in: query, schema: {enum: [score, name]}, description: "`score` puts the worst first. Without it they go by kind and id."}
        - {name: search, in: query, schema: {type: string}, description: "Words that must all be in the name or the ids, in any case. It also finds agents without evidence."}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/After"
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [agents]
                properties:
                  agents: {type: array, items: {$ref: "#/components/schemas/Agent"}}
                  next: {$ref: "#/components/schemas/Next"}
            text/csv: {schema: {$ref: "#/components/schemas/CSV"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/agents/{kind}/{id}:
    get:
      operationId: getAgent
      summary: An agent's verdict and how it was reached
      security: [{token: [officer]}, {token: [clinician]}]
      parameters:
        - {name: kind, in: path, required: true, schema: {$ref: "#/components/schemas/Kind"}}
        - $ref: "#/components/parameters/PathID"
        - $ref: "#/components/parameters/QueryID"
      responses:
        "200":
          description: The agent. An id that no input has named gets a stranger's verdict, with `known` false.
          content: {application/json: {schema: {$ref: "#/components/schemas/Agent"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/agents/{kind}/{id}/evidence:
    get:
      operationId: listEvidence
      summary: Each piece of evidence on an agent, under any of its ids, the newest first
      security: [{token: [officer]}]
      parameters:
        - {name: kind, in: path, required: true, schema: {$ref: "#/components/schemas/Kind"}}
        - $ref: "#/components/parameters/PathID"
        - $ref: "#/components/parameters/QueryID"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/After"
        - {name: type, in: query, schema: {enum: [experience, rating, report, sanction]}}
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [evidence]
                properties:
                  evidence: {type: array, items: {$ref: "#/components/schemas/Piece"}}
                  next: {$ref: "#/components/schemas/Next"}
            text/csv: {schema: {$ref: "#/components/schemas/CSV"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/agents/{kind}/{id}/records:
    get:
      operationId: listAgentRecords
      summary: The records that name an agent, each with only the fields that do
      security: [{token: [officer]}]
      parameters:
        - {name: kind, in: path, required: true, schema: {$ref: "#/components/schemas/Kind"}}
        - $ref: "#/components/parameters/PathID"
        - $ref: "#/components/parameters/QueryID"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/After"
        - {name: verdict, in: query, schema: {$ref: "#/components/schemas/Verdict"}}
        - {name: from, in: query, schema: {type: string}, description: A day or a moment. A record with no time is in every period.}
        - {name: to, in: query, schema: {type: string}}
      responses:
        "200":
          description: A page, the newest first within it. Pages go by patient, and one may be short or empty and not be the last.
          content:
            application/json:
              schema:
                type: object
                required: [records]
                properties:
                  records: {type: array, items: {$ref: "#/components/schemas/Reliability"}}
                  next: {$ref: "#/components/schemas/Next"}
            text/csv: {schema: {$ref: "#/components/schemas/CSV"}}
        default: {$ref: "#/components/responses/Problem"}
  /cds-services:
    get:
      operationId: discoverHooks
      summary: The services of CDS Hooks 2.0
      security: [{ehr: []}]
      responses:
        "200":
          description: One for `patient-view` and one for `order-sign`.
          content: {application/json: {schema: {type: object, required: [services], properties: {services: {type: array, items: {type: object}}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /cds-services/{id}:
    post:
      operationId: answerHook
      summary: Warn of a chart's unreliable fields that nobody has confirmed
      security: [{ehr: []}]
      parameters:
        - {name: id, in: path, required: true, schema: {enum: [credence-patient-view, credence-order-sign]}}
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [hook, hookInstance, context]}}}
      responses:
        "200":
          description: One card or none. There is a 412 if the context lacks `patientId` or `userId`.
          content: {application/json: {schema: {type: object, required: [cards], properties: {cards: {type: array, maxItems: 1, items: {type: object}}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /cds-services/{id}/feedback:
    post:
      operationId: takeFeedback
      summary: Say what the user did with a card, which may confirm its entries
      security: [{ehr: []}]
      parameters:
        - {name: id, in: path, required: true, schema: {enum: [credence-patient-view, credence-order-sign]}}
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [feedback]}}}
      responses:
        "200":
          description: How many fields it confirmed.
          content: {application/json: {schema: {type: object, required: [confirmed], properties: {confirmed: {type: integer}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/overview:
    get:
      operationId: overview
      summary: Totals, lag and the latest refusals
      security: [{token: [officer]}]
      responses:
        "200": {description: It names no patient., content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/cases:
    get:
      operationId: listCases
      summary: The worklist, the riskiest case first
      description: The period is that of the last read of a case.
      security: [{token: [officer]}]
      parameters:
        - {name: state, in: query, schema: {type: array, items: {$ref: "#/components/schemas/CaseState"}}, description: All if there is none.}
        - {name: doctor, in: query, schema: {type: string}}
        - {name: patient, in: query, schema: {type: string}}
        - {name: reason, in: query, schema: {type: string}, description: The code of any of its reasons.}
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/After"
      responses:
        "200":
          description: A page.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Worklist"}}
            text/csv: {schema: {$ref: "#/components/schemas/CSV"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/cases/{id}:
    get:
      operationId: getCase
      summary: One case
      security: [{token: [officer]}]
      parameters:
        - $ref: "#/components/parameters/PathID"
        - $ref: "#/components/parameters/QueryID"
      responses:
        "200":
          description: The case.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Case"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/cases/{id}/care:
    get:
      operationId: getCare
      summary: What went on with a patient in the weeks around a case
      security: [{token: [officer]}]
      parameters:
        - $ref: "#/components/parameters/PathID"
        - $ref: "#/components/parameters/QueryID"
        - {name: patient, in: query, schema: {type: string}, description: One of those of the case. The first by default.}
      responses:
        "200":
          description: The care.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Care"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/cases/{id}/reviews:
    post:
      operationId: reviewCase
      summary: Close a case
      description: A violation puts the patients of the case under a legal hold.
      security: [{token: [officer]}]
      parameters:
        - $ref: "#/components/parameters/PathID"
        - $ref: "#/components/parameters/QueryID"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [outcome]
              properties:
                outcome: {enum: [proper, violation]}
                note: {type: string, description: "At most 2,000 bytes."}
                revision: {type: integer, description: That of the case as it was shown. The answer is 412 if it has changed since.}
      responses:
        "200":
          description: The case after the review.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Case"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/readers/{id}/accesses:
    get:
      operationId: listReadsBy
      summary: All that one reader opened, newest first
      security: [{token: [officer]}]
      parameters:
        - $ref: "#/components/parameters/PathID"
        - $ref: "#/components/parameters/QueryID"
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/After"
      responses:
        "200":
          description: A page.
          content:
            application/json: {schema: {$ref: "#/components/schemas/ReaderPage"}}
            text/csv: {schema: {$ref: "#/components/schemas/CSV"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/reads:
    get:
      operationId: listReads
      summary: Who read patient data through this API, newest first
      description: A filtered page can be short or empty and still have `next`.
      security: [{token: [officer]}]
      parameters:
        - {name: patient, in: query, schema: {type: string}}
        - {name: reader, in: query, schema: {type: string}, description: "The id of a caller, or their name in any letter case."}
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - {name: what, in: query, schema: {type: array, items: {$ref: "#/components/schemas/What"}}}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/After"
      responses:
        "200":
          description: A page.
          content:
            text/csv: {schema: {$ref: "#/components/schemas/CSV"}}
            application/json:
              schema:
                type: object
                required: [reads]
                properties:
                  reads: {type: array, items: {$ref: "#/components/schemas/Read"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/loads:
    get:
      operationId: listLoads
      summary: The loads of the last 90 days, newest first
      security: [{token: [admin]}]
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/After"
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [loads]
                properties:
                  loads: {type: array, items: {$ref: "#/components/schemas/Load"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/loads/{id}:
    delete:
      operationId: undoLoad
      summary: Take a load back, as if it had never come
      description: Undoing a load twice changes nothing.
      security: [{token: [admin]}]
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "204": {description: "The order is durable, and later calls see its effect."}
        default: {$ref: "#/components/responses/Problem"}
  /v1/patients/{id}/erasure:
    get:
      operationId: previewErasure
      summary: What an erasure would take and leave
      security: [{token: [admin]}]
      parameters: &erasure
        - $ref: "#/components/parameters/PathID"
        - $ref: "#/components/parameters/QueryID"
        - {name: logs, in: query, required: true, schema: {enum: [keep, erase]}, description: Whether the accesses to the patient's data go too.}
      responses:
        "200": {description: A receipt in the state `preview`., content: {application/json: {schema: {$ref: "#/components/schemas/ErasureReceipt"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/patients/{id}:
    delete:
      operationId: erasePatient
      summary: Erase a patient under all their ids, for good
      description: A patient who is under a legal hold gets 423.
      security: [{token: [admin]}]
      parameters: *erasure
      responses:
        "200": {description: The order is durable., content: {application/json: {schema: {$ref: "#/components/schemas/ErasureReceipt"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/holds:
    get:
      operationId: listHolds
      summary: The legal holds, oldest first, once for each of a patient's ids
      security: [{token: [admin]}]
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/After"
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [holds]
                properties:
                  holds: {type: array, items: {$ref: "#/components/schemas/Hold"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/patients/{id}/holds:
    put:
      operationId: placeHold
      summary: Keep erasure and retention off a patient
      security: [{token: [admin]}]
      parameters: &hold
        - $ref: "#/components/parameters/PathID"
        - $ref: "#/components/parameters/QueryID"
        - {name: name, in: query, schema: {type: string}, description: "What tells the hold from the patient's others, such as a case number."}
      responses:
        "204": {description: The order is durable.}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: releaseHold
      summary: End the hold of that name
      description: If the patient has none, the answer is 404.
      security: [{token: [admin]}]
      parameters: *hold
      responses:
        "204": {description: The order is durable.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/stream:
    get:
      operationId: stream
      summary: Results from now on, as server-sent events
      description: >-
        The first event is `ready`. Each result is an event named for its type,
        whose data is a Reliability, Agent, AuditResult or Recommendation. An
        officer gets all four, a clinician the first two, and a patient their
        own of the last two. The last event is `end`, whose data is a Problem.
        Nothing is replayed, so read the present state again after `ready`.
      security: [{token: [officer]}, {token: [clinician]}, {token: [patient]}]
      parameters:
        - {name: type, in: query, schema: {type: array, items: {enum: [reliability, reputation, audit_result, recommendation]}}}
        - {name: patient, in: query, schema: {type: string}, description: Leaves out the results of other patients.}
        - name: digest
          in: query
          schema: {type: boolean}
          description: >-
            With `patient` and the type `reliability`, adds an event `digest`
            every two seconds, whose data is a DigestEvent. Read the records
            again when it is not the digest that came with them.
      responses:
        "200": {description: The stream., content: {text/event-stream: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "From `credence token create`, from signing in, or a JWT of the OIDC issuer."}
    ehr: {type: http, scheme: bearer, description: "A JWT of an EHR in `--cds.ehr`, made for this one call."}
    link: {type: http, scheme: bearer, description: The secret of a sign-in link.}
  parameters:
    PathID:
      name: id
      in: path
      required: true
      schema: {type: string}
      description: The id, percent-encoded, or `-` with the id in the query.
    QueryID:
      name: id
      in: query
      schema: {type: string}
      description: Where the path has `-`. It serves any id, also `.`, `..` and `/`, which a path cannot carry.
    From: {name: from, in: query, schema: {type: string}, description: An RFC 3339 time or a date.}
    To: {name: to, in: query, schema: {type: string}, description: Included. A date means its end.}
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    After: {name: after, in: query, schema: {type: string}, description: The `next` of the page before.}
  responses:
    Text: {description: Plain text., content: {text/plain: {schema: {type: string}}}}
    Problem:
      description: >-
        An error, as in RFC 9457. 401 means that the token is no good. 503 means
        that the call or the check of its token could not be made, as when the
        OIDC issuer's keys cannot be fetched: keep the token and try again.
        429 means that the token has used up the part of its quota that `limit`
        names, and that the call did nothing.
      headers:
        Retry-After: {description: "With 429 and 503, the seconds to wait.", schema: {type: integer}}
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
  schemas:
    Problem:
      type: object
      required: [title, status, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        detail: {type: string}
        limit: {enum: [request_rate, concurrent_requests, uploads, streams]}
        receipt: {$ref: "#/components/schemas/Receipt"}
    Next: {type: string, description: Pass it as `after`. The last page has none.}
    Digest:
      type: string
      description: >-
        Of all of a patient's records. It changes with a field, its sources, its
        verdict, its score to two decimals, or the reasons of one that is not reliable.
    DigestEvent: {type: object, required: [digest], properties: {digest: {$ref: "#/components/schemas/Digest"}}}
    Time: {type: string, format: date-time}
    Names: {type: array, items: {type: string}}
    Numbers: {type: array, items: {type: number}}
    Counts: {type: object, additionalProperties: {type: integer}}
    Displays: {type: object, additionalProperties: {type: string}, description: Display text by indicator.}
    Kind: {enum: [provider, practitioner]}
    Verdict: {enum: [unreliable, uncertain, reliable]}
    Rated: {type: boolean, description: False if the verdict is uncertain only for want of evidence.}
    Role: {enum: [officer, clinician, patient, proxy, admin, ingest]}
    What: {enum: [holdings, holds, undo, erase, hold, release, records, audit, recommendations, stream, cases, case, reader, agent_records, hook, confirmation, reads]}
    Cause: {enum: [malformed, unknown_type, missing_field, invalid_value, ambiguous, over_limit, future_time]}
    Attribution: {type: string, examples: [resource, provenance, encounter, bulk_provenance, OBX-16]}
    Reasons:
      type: array
      items: {type: object, required: [code, text], properties: {code: {type: string}, text: {type: string}}}
    Caller:
      type: object
      required: [id, name, roles]
      properties:
        id: {type: string, description: "The token's id, or `oidc:` and the JWT's subject."}
        name: {type: string}
        roles: {type: array, items: {$ref: "#/components/schemas/Role"}}
        patient: {type: string, description: Whom the role patient or proxy is bound to.}
        practitioner: {type: string, description: Whom the role clinician confirms entries as.}
        expires: {$ref: "#/components/schemas/Time"}
    Load:
      type: object
      required: [id, time, taken]
      properties:
        id: {type: string}
        name: {type: string}
        sender: {type: string, description: "On Kafka, as the producer gave it."}
        time: {type: string, format: date-time, description: When its first event was published.}
        taken: {$ref: "#/components/schemas/Counts", description: "Its events by type, repeats included."}
        refused: {type: integer, description: How many of its messages became dead letters.}
        undone:
          type: object
          required: [by, time]
          properties: {by: {type: string}, time: {type: string, format: date-time}}
    OperationOutcome:
      type: object
      required: [resourceType, issue]
      properties:
        resourceType: {const: OperationOutcome}
        issue:
          type: array
          items:
            type: object
            required: [severity, code, diagnostics]
            properties:
              severity: {enum: [information, warning]}
              code: {enum: [informational, invalid]}
              diagnostics: {type: string}
    Hold:
      type: object
      required: [patient, by, time]
      properties: {patient: {type: string}, name: {type: string}, by: {type: string}, time: {$ref: "#/components/schemas/Time"}}
    PatientData:
      type: object
      required: [records, questions, accesses]
      properties:
        records: {type: integer}
        questions: {type: integer, description: Audit commands and recommendation requests.}
        accesses: {type: integer}
    ErasureReceipt:
      type: object
      required: [state, ids, logs, erased, kept, remains]
      properties:
        state:
          enum: [preview, ordered, erased, swept]
          description: >-
            `ordered`: the workers have not been seen to carry it out, and the counts are a forecast.
            `erased`: no answer shows the data. `swept`: nor does the store have a trace of it.
        ids: {$ref: "#/components/schemas/Names", description: "All the patient's ids, the surviving one first."}
        logs: {enum: [keep, erase]}
        erased: {$ref: "#/components/schemas/PatientData"}
        kept: {$ref: "#/components/schemas/PatientData"}
        holds: {type: array, items: {$ref: "#/components/schemas/Hold"}, description: Those that bar it.}
        remains:
          description: The places that may still hold copies.
          type: array
          items:
            type: object
            required: [where, what, until]
            properties:
              where: {type: string}
              what: {type: string}
              until: {type: string}
              by: {$ref: "#/components/schemas/Time", description: When a topic's retention has removed them at the latest.}
    AgentIDs:
      type: array
      items: {type: object, required: [kind, id], properties: {kind: {$ref: "#/components/schemas/Kind"}, id: {type: string}}}
    Report:
      type: object
      required: [receipt, read, records, accesses, coverage]
      properties:
        receipt: {$ref: "#/components/schemas/Receipt", description: What `/v1/events` would answer.}
        read: {$ref: "#/components/schemas/Counts", description: Events by type.}
        first_access: {$ref: "#/components/schemas/Time"}
        last_access: {$ref: "#/components/schemas/Time"}
        records: {type: integer}
        accesses: {type: integer}
        unmatched_withdrawals: {type: integer}
        reads_without_patient: {type: integer}
        records_without_patient: {type: integer}
        coverage:
          description: By kind, how many ids the body's records name, and how many of those would have evidence.
          type: object
          additionalProperties: {$ref: "#/components/schemas/Counts"}
        no_evidence: {$ref: "#/components/schemas/AgentIDs", description: Named by its records alone.}
        no_records: {$ref: "#/components/schemas/AgentIDs", description: Named by its evidence alone.}
        similar: {type: array, items: {$ref: "#/components/schemas/AgentIDs"}, description: Ids that nearly match.}
        conflicts:
          description: Ids that several aliases or resources claim.
          type: array
          items:
            type: object
            properties: {kind: {$ref: "#/components/schemas/Kind"}, id: {type: string}, resources: {$ref: "#/components/schemas/Names"}}
    Receipt:
      type: object
      required: [taken, refused, refusals]
      properties:
        load: {type: string, description: "The id by which an admin can undo the body. Absent if nothing was taken."}
        taken: {type: integer}
        refused: {type: integer}
        refusals:
          description: The first 1,000.
          type: array
          items:
            type: object
            required: [line, cause, detail]
            properties:
              line: {type: integer, description: "From 1, or 0 for the body as a whole."}
              cause: {$ref: "#/components/schemas/Cause"}
              detail: {type: string}
        superseded:
          type: integer
          description: >-
            How many of the events taken lost to another version, and so changed nothing.
            Absent if none did.
        uncompared: {type: boolean, description: "On Kafka, the workers were too far behind to compare all versions, so more may be superseded."}
        superseded_lines: {type: array, items: {type: integer}, description: "Embedded, the lines of up to 1,000 of them."}
        skipped: {$ref: "#/components/schemas/Counts", description: "What means nothing to Credence, by kind."}
        unmapped_words: {$ref: "#/components/schemas/Counts", description: What `words` should explain.}
        notices: {$ref: "#/components/schemas/Names", description: "Assumptions made, keys ignored, and the remedy for superseded events."}
    Reliability:
      type: object
      required: [type, id, patient, revision, score, verdict, fields]
      properties:
        type: {const: reliability}
        id: {type: string}
        patient: {type: string}
        revision: {type: integer}
        time: {$ref: "#/components/schemas/Time"}
        score: {type: [number, "null"]}
        verdict: {$ref: "#/components/schemas/Verdict"}
        previous_verdict: {$ref: "#/components/schemas/Verdict"}
        withdrawn: {type: boolean}
        fields:
          type: array
          items:
            type: object
            required: [name, provider, practitioner, score, fused_score, verdict, rated, reasons]
            properties:
              name: {type: string}
              display: {type: string}
              status: {type: string, description: "What the source says of the entry, such as `refuted` or `not-done`."}
              provider: {type: [string, "null"]}
              provider_name: {type: string}
              provider_from: {$ref: "#/components/schemas/Attribution"}
              practitioner: {type: [string, "null"]}
              practitioner_name: {type: string}
              practitioner_from: {$ref: "#/components/schemas/Attribution"}
              score: {type: [number, "null"]}
              fused_score: {type: [number, "null"]}
              verdict: {$ref: "#/components/schemas/Verdict"}
              rated: {$ref: "#/components/schemas/Rated"}
              confirmed:
                type: object
                required: [practitioner, time]
                properties: {practitioner: {type: string}, name: {type: string}, time: {$ref: "#/components/schemas/Time"}}
              reasons: {$ref: "#/components/schemas/Reasons"}
        part: {type: integer, description: "In the stream, of a result that was split for Kafka."}
        parts: {type: integer}
    Piece:
      type: object
      required: [type, id, subject, time, weight, for, against]
      properties:
        type: {enum: [experience, rating, report, sanction]}
        id: {type: string}
        by_rater: {type: boolean, description: "The `id` is the rater's, by whom the rating is withdrawn."}
        subject: {type: string, description: Which of the agent's ids it names.}
        time: {$ref: "#/components/schemas/Time"}
        outcome: {enum: [good, bad]}
        level: {type: number}
        severity: {type: string}
        status: {type: string}
        until: {$ref: "#/components/schemas/Time"}
        withdrawn: {type: boolean}
        weight: {type: number, description: "What it adds to the score after age and trust, in experiences: the sum of `for` and `against`."}
        for: {type: number}
        against: {type: number}
        in_run: {type: boolean, description: It is one of a run of experiences that makes the agent unreliable.}
        received: {$ref: "#/components/schemas/Time"}
        load: {type: string, description: "Its load, while that can be undone."}
        load_name: {type: string}
    Agent:
      description: >-
        `known`, `records`, `months`, `steps`, `prior` and `sources` come only when one
        agent is looked up. All from `base_rate` on is for officers alone.
      type: object
      required: [type, kind, id, revision, score, verdict, rated, reasons]
      properties:
        type: {const: reputation}
        kind: {$ref: "#/components/schemas/Kind"}
        id: {type: string}
        same_as: {$ref: "#/components/schemas/Names"}
        same_as_omitted: {type: integer}
        name: {type: string}
        sanctions:
          type: array
          items:
            type: object
            required: [id, status, time, in_force]
            properties:
              id: {type: string}
              status: {enum: [revoked, suspended, surrendered, excluded, restricted]}
              time: {$ref: "#/components/schemas/Time"}
              until: {$ref: "#/components/schemas/Time"}
              in_force: {type: boolean}
        revision: {type: integer}
        score: {type: number}
        verdict: {$ref: "#/components/schemas/Verdict"}
        rated: {$ref: "#/components/schemas/Rated"}
        reasons: {$ref: "#/components/schemas/Reasons"}
        known: {type: boolean}
        records: {type: integer, description: How many records name the agent.}
        base_rate: {type: number}
        route: {enum: [internal, external]}
        evidence:
          type: object
          properties:
            experiences: {$ref: "#/components/schemas/Numbers", description: "Good, bad."}
            ratings: {$ref: "#/components/schemas/Numbers", description: Levels 1 to 5.}
            reports: {$ref: "#/components/schemas/Numbers", description: "Extreme, high, medium, low, none."}
        distributions:
          type: object
          properties:
            ratings: {$ref: "#/components/schemas/Numbers"}
            reports: {$ref: "#/components/schemas/Numbers"}
        opinions:
          type: object
          required: [own, authority, authority_trust, authority_discounted, centre, centre_trust, centre_discounted, overall]
          additionalProperties:
            type: object
            required: [belief, disbelief, uncertainty, base_rate]
            additionalProperties: {type: number}
        months:
          description: The score at the end of each of up to 36 months, oldest first.
          type: array
          items:
            type: object
            required: [month, score, verdict, rated]
            properties:
              month: {type: string, examples: [2026-12]}
              score: {type: number}
              verdict: {$ref: "#/components/schemas/Verdict"}
              rated: {type: boolean}
        steps:
          type: array
          items:
            type: object
            required: [title, text]
            properties:
              title: {type: string}
              text: {type: string}
              paper: {type: boolean, description: "A step to `fused_score`, which does not decide the verdict."}
        prior:
          description: The score of an agent with no evidence, and how many experiences it weighs as.
          type: object
          required: [score, weight]
          properties: {score: {type: number}, weight: {type: number}}
        sources:
          description: What each source adds to the score, in experiences.
          type: object
          required: [experiences, ratings, reports]
          additionalProperties:
            type: object
            required: [good, bad, trust, counted_good, counted_bad]
            properties:
              good: {type: number, description: After ageing.}
              bad: {type: number}
              trust: {type: number}
              counted_good: {type: number, description: After discounting by trust.}
              counted_bad: {type: number}
    AuditResult:
      type: object
      required: [type, id, patient, revision, patient_known, accesses, other_accesses]
      properties:
        type: {const: audit_result}
        id: {type: string}
        patient: {type: string}
        revision: {type: integer}
        patient_known: {type: boolean, description: "False where Credence holds no access and no record of this id, which may be mistyped."}
        log_from: {$ref: "#/components/schemas/Time", description: The start of the whole stored log. The audit says nothing of earlier times.}
        log_to: {$ref: "#/components/schemas/Time", description: Its end.}
        log_gaps:
          description: The whole days in UTC, inside the log and the period, on which no chart has an access. Not in the stream.
          type: array
          items: {type: object, required: [from, to], properties: {from: {$ref: "#/components/schemas/Time"}, to: {$ref: "#/components/schemas/Time"}}}
        accesses: {$ref: "#/components/schemas/Accesses", description: "Reads, searches and disclosures."}
        other_accesses: {$ref: "#/components/schemas/Accesses", description: "Writes, deletions and denied attempts."}
        withdrawn_accesses: {$ref: "#/components/schemas/Accesses", description: "What a source took back. For officers alone, and not in the stream."}
        total: {type: integer, description: The length of `accesses` over all pages. No total is in the stream.}
        other_total: {type: integer, description: Likewise of `other_accesses`.}
        withdrawn_total: {type: integer, description: "Likewise of `withdrawn_accesses`, if there are any. For officers alone."}
        next: {$ref: "#/components/schemas/Next"}
        part: {type: integer}
        parts: {type: integer}
    Accesses:
      description: By time, then doctor.
      type: array
      items:
        type: object
        required: [time, doctor, action, indicators]
        properties:
          time: {$ref: "#/components/schemas/Time"}
          doctor: {type: string, description: "Who made the access, or received the disclosure."}
          doctor_name: {type: string}
          role: {type: string}
          department: {type: string}
          purpose: {type: string, description: As the reader stated it.}
          break_the_glass: {type: boolean, description: The purpose claims emergency access.}
          restricted: {type: boolean, description: Proxies do not see it.}
          patient: {type: string, description: On the page of a reader alone.}
          withdrawn: {type: boolean, description: Likewise.}
          action: {enum: [read, search, disclose, write, delete]}
          denied: {type: boolean, description: The attempt was refused.}
          indicators: {$ref: "#/components/schemas/Names", description: Empty for the whole chart.}
          displays: {$ref: "#/components/schemas/Displays"}
          unusual: {type: boolean, description: "For officers alone, and in `accesses` alone."}
          judged: {const: false, description: For officers alone. Nothing speaks for or against the read.}
          reasons: {$ref: "#/components/schemas/Reasons", description: For officers alone.}
          continued: {type: boolean}
    CSV: {type: string, description: "For `Accept: text/csv`. The header `Link` leads to the next page."}
    CaseState: {enum: [open, proper, violation, explained]}
    Case:
      type: object
      required: [type, id, revision, doctor, patients, from, to, risk, reasons, state]
      properties:
        type: {const: case}
        id: {type: string}
        revision: {type: integer}
        doctor: {type: string}
        doctor_name: {type: string}
        role: {type: string}
        department: {type: string}
        patients: {$ref: "#/components/schemas/Names"}
        from: {$ref: "#/components/schemas/Time"}
        to: {$ref: "#/components/schemas/Time"}
        risk: {type: number, description: "From 0 to 1. It orders cases, and is no probability."}
        reasons: {$ref: "#/components/schemas/Reasons"}
        state: {$ref: "#/components/schemas/CaseState"}
        reviews:
          description: Oldest first.
          type: array
          items:
            type: object
            required: [time, by, outcome]
            properties: {time: {$ref: "#/components/schemas/Time"}, by: {type: string}, outcome: {enum: [proper, violation]}, note: {type: string}}
    Worklist:
      type: object
      required: [cases, counts]
      properties:
        cases: {type: array, items: {$ref: "#/components/schemas/Case"}}
        counts: {$ref: "#/components/schemas/Counts", description: "All cases by state, or those of the `doctor` or `patient`."}
        pending: {type: boolean, description: Some of the newest facts may not have been judged yet.}
        next: {$ref: "#/components/schemas/Next"}
    Care:
      type: object
      required: [patient, from, to, encounters, activity]
      properties:
        patient: {type: string}
        from: {$ref: "#/components/schemas/Time"}
        to: {$ref: "#/components/schemas/Time"}
        encounters:
          type: array
          items: {type: object, required: [from], properties: {from: {$ref: "#/components/schemas/Time"}, to: {$ref: "#/components/schemas/Time"}, department: {type: string}}}
        activity:
          description: The latest 2,000 openings of the chart and notes in it, by time.
          type: array
          items:
            type: object
            required: [time, doctor]
            properties:
              time: {$ref: "#/components/schemas/Time"}
              doctor: {type: string}
              doctor_name: {type: string}
              role: {type: string}
              department: {type: string}
              wrote: {type: boolean}
    ReaderPage:
      type: object
      required: [doctor, accesses]
      properties:
        doctor: {type: string}
        doctor_name: {type: string}
        role: {type: string}
        department: {type: string}
        service: {type: boolean, description: The account is that of a program.}
        ended: {$ref: "#/components/schemas/Time", description: When their employment did.}
        accesses: {$ref: "#/components/schemas/Accesses", description: "Reads, searches and disclosures, newest first."}
        next: {$ref: "#/components/schemas/Next"}
    Recommendation:
      type: object
      required: [type, id, patient, from, to, recommendations]
      properties:
        type: {const: recommendation}
        id: {type: string}
        patient: {type: string}
        from: {type: [string, "null"], format: date-time}
        to: {type: [string, "null"], format: date-time}
        recommendations:
          type: array
          items:
            type: object
            required: [indicators, priority, basis]
            properties:
              indicators: {$ref: "#/components/schemas/Names"}
              displays: {$ref: "#/components/schemas/Displays"}
              priority: {type: number}
              basis: {enum: [similar_patients, shared_indicators, own_record]}
              continued: {type: boolean}
        part: {type: integer}
        parts: {type: integer}
    Overview:
      type: object
      required: [time, mode, lag, totals, coverage, store, topics, refusals]
      properties:
        time: {$ref: "#/components/schemas/Time", description: Two overviews give the throughput between them.}
        mode: {enum: [embedded, kafka]}
        lag: {type: integer, description: Messages published and not yet taken.}
        totals:
          type: object
          properties:
            taken: {$ref: "#/components/schemas/Counts", description: Events by type.}
            record_verdicts: {$ref: "#/components/schemas/Counts"}
            agent_verdicts: {$ref: "#/components/schemas/Counts"}
            skipped: {type: integer, description: FHIR resources on the topics that mean nothing to Credence.}
            superseded: {type: integer, description: Events that lost to another version as they arrived.}
            reads_without_patient: {type: integer, description: No audit shows them.}
            records_without_patient: {type: integer, description: They get no verdict.}
          required: [refused, agents, records, patients, accesses, unmatched_withdrawals, superseded, reads_without_patient, records_without_patient]
          additionalProperties: {type: integer}
        coverage:
          description: By kind, how many ids records name, and how many of those have evidence.
          type: object
          additionalProperties: {$ref: "#/components/schemas/Counts", required: [named, with_evidence]}
        store: {$ref: "#/components/schemas/Counts", description: In bytes.}
        topics:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              input: {type: boolean}
              partitions: {type: integer}
              end: {type: integer}
              lag: {type: integer}
        refusals:
          description: The latest 100 dead letters without their content, newest first.
          type: array
          items:
            type: object
            required: [time, origin, cause, detail]
            properties:
              time: {$ref: "#/components/schemas/Time"}
              origin: {type: string}
              cause: {$ref: "#/components/schemas/Cause"}
              detail: {type: string}
    Read:
      type: object
      required: [time, reader, name, role, what]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        reader: {type: string, description: The caller's id.}
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        what: {$ref: "#/components/schemas/What"}
        patient: {type: string, description: Absent where this log was read with no filter.}
        erased: {type: boolean, description: "The patient has been erased since, and the entry no longer names them."}
