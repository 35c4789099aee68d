# The routes of coord-agent, beside those in shared.yaml.
info:
  title: rankcoord agent
  description: Tells the workers of one node who they are.
paths:
  /v1/jobs:
    get:
      operationId: listJobs
      summary: The jobs that have ranks on this node
      x-role: reader
      responses:
        '200':
          description: What the agent knows of each. The spec has only the name.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/JobList'}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/jobs/{job}/stream:
    post:
      operationId: openStream
      summary: Open a supervisor's stream
      description: >-
        What coordctl work and coordctl env use. With the headers `Connection: Upgrade` and `Upgrade: rankcoord-supervisor`,
        the connection then carries a JSON value on each line: the Go package api's Report to the agent, and its Update back.
        If the stream closes while it has workers, and is not opened again within 1 s, they are reported as killed.
      x-role: worker
      parameters: &stream
        - $ref: '#/components/parameters/job'
        - $ref: '#/components/parameters/uid'
        - {name: supervisor, in: query, required: true, schema: {type: string}, description: "A random id, the same on each of its connections"}
        - {name: local_rank, in: query, schema: {type: integer, minimum: 0}, description: "Its one worker. With neither this nor worker, it runs all of the node's"}
        - {name: worker, in: query, schema: {type: string}, description: "The id of its one worker"}
      responses: &opened
        '101': {description: The stream is open.}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Refused'}
    get:
      operationId: openReadOnlyStream
      summary: Open a stream whose reports are not recorded
      x-role: reader
      parameters: *stream
      responses: *opened
