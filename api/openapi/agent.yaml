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
