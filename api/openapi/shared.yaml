# The routes that agents and coordinators answer alike.
paths:
  /v1/jobs/{job}/assignment:
    get:
      operationId: getAssignment
      summary: A worker's assignment in the current generation
      description: Give either local_rank or rank. The rank counts as fetched from then on.
      x-role: reader
      parameters:
        - $ref: '#/components/parameters/job'
        - $ref: '#/components/parameters/uid'
        - {name: local_rank, in: query, schema: {type: integer, minimum: 0}, description: "The worker's place on its node"}
        - $ref: '#/components/parameters/rank'
        - $ref: '#/components/parameters/node'
        - $ref: '#/components/parameters/wait'
        - $ref: '#/components/parameters/after'
        - $ref: '#/components/parameters/format'
      responses:
        '200': {$ref: '#/components/responses/Assignment'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '410': {$ref: '#/components/responses/Gone'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/jobs/{job}/workers/{id}:
    put:
      operationId: claimAssignment
      summary: The assignment of a worker that knows no local rank
      description: >-
        An id keeps its local rank. A new id is given one that no id has had, or else that of the id
        which has been away longest, among those that have not asked in the current generation. If there is none, the answer is 409.
        An id's first request in each generation needs etcd.
      x-role: worker
      parameters:
        - $ref: '#/components/parameters/job'
        - {name: id, in: path, required: true, schema: {type: string, maxLength: 256}, description: "Any name that the worker keeps, such as its pod's"}
        - $ref: '#/components/parameters/uid'
        - $ref: '#/components/parameters/node'
        - $ref: '#/components/parameters/wait'
        - $ref: '#/components/parameters/after'
        - $ref: '#/components/parameters/format'
      responses:
        '200': {$ref: '#/components/responses/Assignment'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '410': {$ref: '#/components/responses/Gone'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/jobs/{job}/groups:
    get:
      operationId: getGroups
      summary: One rank's groups, or every group, in the current generation
      x-role: reader
      parameters:
        - $ref: '#/components/parameters/job'
        - $ref: '#/components/parameters/uid'
        - $ref: '#/components/parameters/rank'
        - {name: generation, in: query, schema: {type: integer, minimum: 0}, description: "Refuses any other generation, with 409"}
        - $ref: '#/components/parameters/wait'
        - $ref: '#/components/parameters/after'
      responses:
        '200':
          description: With rank, that rank's map. Without, every group.
          content:
            application/json:
              schema:
                oneOf: [{$ref: '#/components/schemas/RankMap'}, {$ref: '#/components/schemas/GroupList'}]
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '410': {$ref: '#/components/responses/Gone'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/jobs/{job}/exit:
    post:
      operationId: reportExit
      summary: Report a worker's end
      description: >-
        Of a generation's failures, the one with the earliest time is blamed.
        Without uid, a report is refused with 409 if an earlier job has had the name.
        Repeating a report, or reporting on a generation that has passed, changes nothing.
        A rank that has reported status 0 cannot fail afterwards, and no rank is blamed if a restart was asked for first.
        An agent takes a report even while etcd is away, and keeps it, through its own restart too, until it is delivered.
      x-role: worker
      parameters:
        - $ref: '#/components/parameters/job'
        - $ref: '#/components/parameters/uid'
        - {name: generation, in: query, required: true, schema: {type: integer, minimum: 0}, description: "The worker's generation"}
        - {name: rank, in: query, required: true, schema: {type: integer, minimum: 0}, description: "The worker's rank"}
        - {name: status, in: query, required: true, schema: {type: integer}, description: "Its exit status; any but 0 ends the generation"}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                signal: {type: string, description: The name of the signal that killed the worker}
                output: {type: string, description: "Its last lines, of which 8 KiB are kept"}
                log: {type: string, description: "The end of both of its streams, of which 16 KiB are kept for `coordctl logs`"}
                time: {type: string, format: date-time, description: "When its error came to light; by default, when the report arrives"}
                peer_lost: {type: boolean, description: "Whether the error only tells of another worker's going, and so is blamed last"}
                out_of_memory: {type: boolean, description: Whether the kernel's out-of-memory killer ended the worker}
      responses:
        '200': {$ref: '#/components/responses/Done'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '410': {$ref: '#/components/responses/Gone'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /healthz:
    get:
      operationId: getHealth
      summary: Whether the process is up
      security: []
      responses:
        '200':
          description: It is.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Health'}
        default: {$ref: '#/components/responses/Refused'}

  /readyz:
    get:
      operationId: getReadiness
      summary: Whether a coordinator is level with etcd, or an agent is registered
      security: []
      responses:
        '200':
          description: It is.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Health'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /metrics:
    get:
      operationId: getMetrics
      summary: Metrics for Prometheus
      x-role: reader
      responses:
        '200':
          description: The text exposition format.
          content:
            text/plain: {schema: {type: string}}
        default: {$ref: '#/components/responses/Refused'}

  /openapi.json:
    get:
      operationId: getDescription
      summary: This document
      security: []
      responses:
        '200':
          description: The routes of the program that is asked.
          content:
            application/json: {schema: {type: object}}
        default: {$ref: '#/components/responses/Refused'}
