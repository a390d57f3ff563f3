asyncapi: 3.0.0
info:
  title: Credence
  version: 1.0.0
  description: |
    Credence reads evidence, records, accesses and questions, and answers with
    reliability, reputations, audits and recommendations. The operations are
    Credence's own: it receives events and sends results.

    The payload schemas give the plain form of each event. Credence also reads
    looser ones, which docs/events.md lists.

    An event may name its load in the header credence_load, and describe it in
    credence_load_name and credence_load_sender. A load can be undone.

    Topics have LogAppendTime, so that no producer's clock decides which of two
    versions was published later. docs/deploy.md gives their other settings.
defaultContentType: application/json

channels:
  experiences:
    address: '{namespace}.experiences'
    parameters: &namespace
      namespace: {default: credence, description: The --namespace setting.}
    bindings: &forever
      kafka:
        topicConfiguration: {cleanup.policy: [delete], retention.ms: -1, message.timestamp.type: LogAppendTime}
    messages: {experience: {$ref: '#/components/messages/experience'}}
  ratings:
    address: '{namespace}.ratings'
    parameters: *namespace
    bindings: *forever
    messages: {rating: {$ref: '#/components/messages/rating'}}
  malpractice-reports:
    address: '{namespace}.malpractice-reports'
    parameters: *namespace
    bindings: *forever
    messages: {report: {$ref: '#/components/messages/report'}}
  sanctions:
    address: '{namespace}.sanctions'
    parameters: *namespace
    bindings: *forever
    messages: {sanction: {$ref: '#/components/messages/sanction'}}
  confirmations:
    address: '{namespace}.confirmations'
    parameters: *namespace
    bindings: *forever
    messages: {confirmation: {$ref: '#/components/messages/confirmation'}}
  aliases:
    address: '{namespace}.aliases'
    parameters: *namespace
    bindings: *forever
    messages: {alias: {$ref: '#/components/messages/alias'}}
  staff:
    address: '{namespace}.staff'
    parameters: *namespace
    bindings: *forever
    messages: {staff: {$ref: '#/components/messages/staff'}}
  encounters:
    address: '{namespace}.encounters'
    parameters: *namespace
    bindings: *forever
    messages: {encounter: {$ref: '#/components/messages/encounter'}}
  relationships:
    address: '{namespace}.relationships'
    parameters: *namespace
    bindings: *forever
    messages: {relationship: {$ref: '#/components/messages/relationship'}}
  watches:
    address: '{namespace}.watches'
    parameters: *namespace
    bindings: *forever
    messages: {watch: {$ref: '#/components/messages/watch'}}
  accesses:
    address: '{namespace}.accesses'
    parameters: *namespace
    bindings: *forever
    messages: {access: {$ref: '#/components/messages/access'}}
  fhir:
    address: '{namespace}.fhir'
    parameters: *namespace
    bindings: *forever
    messages: {fhir: {$ref: '#/components/messages/fhir'}}
  records:
    address: '{namespace}.records'
    parameters: *namespace
    bindings: *forever
    messages: {record: {$ref: '#/components/messages/record'}}
  audit-commands:
    address: '{namespace}.audit-commands'
    parameters: *namespace
    bindings: *forever
    messages: {audit_command: {$ref: '#/components/messages/audit_command'}}
  recommendation-requests:
    address: '{namespace}.recommendation-requests'
    parameters: *namespace
    bindings: *forever
    messages: {recommendation_request: {$ref: '#/components/messages/recommendation_request'}}
  orders:
    address: '{namespace}.orders'
    description: Orders take data back. Let no producer of events write here.
    parameters: *namespace
    bindings: *forever
    messages: {order: {$ref: '#/components/messages/order'}}
  reliability:
    address: '{namespace}.reliability'
    parameters: *namespace
    bindings: *forever
    messages: {reliability: {$ref: '#/components/messages/reliability'}, erasure: {$ref: '#/components/messages/erasure'}}
  reputation:
    address: '{namespace}.reputation'
    parameters: *namespace
    bindings:
      kafka:
        topicConfiguration: {cleanup.policy: [compact], retention.ms: -1, message.timestamp.type: LogAppendTime}
    messages: {reputation: {$ref: '#/components/messages/reputation'}}
  audit-results:
    address: '{namespace}.audit-results'
    parameters: *namespace
    bindings: *forever
    messages: {audit_result: {$ref: '#/components/messages/audit_result'}, erasure: {$ref: '#/components/messages/erasure'}}
  recommendations:
    address: '{namespace}.recommendations'
    parameters: *namespace
    bindings: *forever
    messages: {recommendation: {$ref: '#/components/messages/recommendation'}, erasure: {$ref: '#/components/messages/erasure'}}
  cases:
    address: '{namespace}.cases'
    description: For privacy officers alone.
    parameters: *namespace
    bindings: *forever
    messages: {case: {$ref: '#/components/messages/case'}}
  dead-letters:
    address: '{namespace}.dead-letters'
    parameters: *namespace
    bindings:
      kafka:
        topicConfiguration: {cleanup.policy: [delete], retention.ms: 2592000000, message.timestamp.type: LogAppendTime} # 30 days
    messages: {dead_letter: {$ref: '#/components/messages/dead_letter'}}

operations:
  receive-experiences: {action: receive, channel: {$ref: '#/channels/experiences'}}
  receive-ratings: {action: receive, channel: {$ref: '#/channels/ratings'}}
  receive-malpractice-reports: {action: receive, channel: {$ref: '#/channels/malpractice-reports'}}
  receive-sanctions: {action: receive, channel: {$ref: '#/channels/sanctions'}}
  receive-confirmations: {action: receive, channel: {$ref: '#/channels/confirmations'}}
  receive-aliases: {action: receive, channel: {$ref: '#/channels/aliases'}}
  receive-staff: {action: receive, channel: {$ref: '#/channels/staff'}}
  receive-encounters: {action: receive, channel: {$ref: '#/channels/encounters'}}
  receive-relationships: {action: receive, channel: {$ref: '#/channels/relationships'}}
  receive-watches: {action: receive, channel: {$ref: '#/channels/watches'}}
  receive-accesses: {action: receive, channel: {$ref: '#/channels/accesses'}}
  receive-fhir: {action: receive, channel: {$ref: '#/channels/fhir'}}
  receive-records: {action: receive, channel: {$ref: '#/channels/records'}}
  receive-audit-commands: {action: receive, channel: {$ref: '#/channels/audit-commands'}}
  receive-recommendation-requests: {action: receive, channel: {$ref: '#/channels/recommendation-requests'}}
  receive-orders: {action: receive, channel: {$ref: '#/channels/orders'}}
  send-reliability: {action: send, channel: {$ref: '#/channels/reliability'}}
  send-reputation: {action: send, channel: {$ref: '#/channels/reputation'}}
  send-audit-results: {action: send, channel: {$ref: '#/channels/audit-results'}}
  send-recommendations: {action: send, channel: {$ref: '#/channels/recommendations'}}
  send-cases: {action: send, channel: {$ref: '#/channels/cases'}}
  send-dead-letters: {action: send, channel: {$ref: '#/channels/dead-letters'}}

components:
  messages:
    experience:
      payload: {$ref: json/experience.schema.json}
      bindings: &any-key
        kafka:
          key:
            description: |
              Any key or none. Give the versions of an event one key, or say when
              each was `recorded`: only within a partition does Kafka keep the order of sending.
    rating:
      payload: {$ref: json/rating.schema.json}
      bindings: *any-key
    report:
      payload: {$ref: json/report.schema.json}
      bindings: *any-key
    sanction:
      payload: {$ref: json/sanction.schema.json}
    confirmation:
      payload: {$ref: json/confirmation.schema.json}
    alias:
      payload: {$ref: json/alias.schema.json}
      bindings: *any-key
    staff:
      payload: {$ref: json/staff.schema.json}
      bindings: *any-key
    encounter:
      payload: {$ref: json/encounter.schema.json}
      bindings: *any-key
    relationship:
      payload: {$ref: json/relationship.schema.json}
      bindings: *any-key
    watch:
      payload: {$ref: json/watch.schema.json}
      bindings: *any-key
    access:
      payload: {$ref: json/access.schema.json}
      bindings: *any-key
    fhir:
      payload:
        description: A FHIR resource or Bundle of STU3, R4 or R5.
        type: object
        required: [resourceType]
      bindings: *any-key
    record:
      payload: {$ref: json/record.schema.json}
      bindings: *any-key
    audit_command:
      payload: {$ref: json/audit_command.schema.json}
      bindings: *any-key
    recommendation_request:
      payload: {$ref: json/recommendation_request.schema.json}
      bindings: *any-key
    order:
      payload: {$ref: json/order.schema.json}
      bindings: *any-key
    reliability:
      payload: {$ref: json/reliability.schema.json}
      headers: {$ref: '#/components/schemas/revisedHeaders'}
      bindings:
        kafka:
          key: {type: string, description: '<patient>/<id>, with % and / in the patient written as %25 and %2F.'}
    reputation:
      payload: {$ref: json/reputation.schema.json}
      headers: {$ref: '#/components/schemas/revisedHeaders'}
      bindings:
        kafka:
          key: {type: string, description: <kind>/<id>}
    audit_result:
      payload: {$ref: json/audit_result.schema.json}
      headers: {$ref: '#/components/schemas/resultHeaders'}
      bindings:
        kafka:
          key: {type: string, description: The patient.}
    recommendation:
      payload: {$ref: json/recommendation.schema.json}
      headers: {$ref: '#/components/schemas/resultHeaders'}
      bindings:
        kafka:
          key: {type: string, description: The patient.}
    case:
      payload: {$ref: json/case.schema.json}
      headers: {$ref: '#/components/schemas/resultHeaders'}
      bindings:
        kafka:
          key: {type: string, description: The case's id.}
    erasure:
      payload: {$ref: json/erasure.schema.json}
      headers: {$ref: '#/components/schemas/resultHeaders'}
      bindings:
        kafka:
          key: {type: string, description: The patient.}
    dead_letter:
      contentType: application/octet-stream
      payload: {description: The bytes that were refused, type: string, format: binary}
      headers: {$ref: '#/components/schemas/deadLetterHeaders'}
      bindings:
        kafka:
          key: {description: The key of the message that was refused.}

  schemas:
    resultHeaders:
      description: The binary mode of CloudEvents.
      type: object
      required: [ce_specversion, ce_id, ce_source, ce_type, ce_time, content-type]
      properties:
        ce_specversion: {type: string, const: '1.0'}
        ce_id: {type: string, description: <revision>-<part>}
        ce_source: {type: string, description: /<namespace>}
        ce_type: {type: string, description: credence.<type>}
        ce_time: {type: string, format: date-time}
        content-type: {type: string, const: application/json}
    revisedHeaders:
      description: The same, on results that workers keep current.
      type: object
      allOf: [{$ref: '#/components/schemas/resultHeaders'}]
      properties:
        credence_said: {type: string, description: Opaque. Workers read it back.}
    deadLetterHeaders:
      description: These follow the headers that the message came with.
      type: object
      required:
        - __connect.errors.topic
        - __connect.errors.partition
        - __connect.errors.offset
        - __connect.errors.stage
        - __connect.errors.exception.message
        - credence_detail
      properties:
        __connect.errors.topic: {type: string}
        __connect.errors.partition: {type: string}
        __connect.errors.offset: {type: string}
        __connect.errors.stage: {type: string}
        __connect.errors.exception.message:
          description: The cause.
          type: string
          enum: [malformed, unknown_type, missing_field, invalid_value, ambiguous, over_limit, future_time]
        credence_detail: {type: string, description: The cause in words. It never quotes the input.}
        credence_timestamp: {type: string, description: 'The timestamp of the refused message, in milliseconds.'}
        credence_part: {type: string, description: 'From 1, if the dead letter was split.'}
        credence_parts: {type: string, description: How many parts there are.}
        credence_wrapped:
          description: The key and headers were too large to keep in place. The value is a JSON object with key, value and headers, in base64.
          type: string
          const: 'true'
