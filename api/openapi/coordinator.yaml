# The routes of coordd, beside those in shared.yaml.
info:
  title: rankcoord coordinator
  description: Manages a cluster's jobs and nodes, and answers for any node's workers.
paths:
  /v1/jobs:
    get:
      operationId: listJobs
      summary: Every job
      x-role: reader
      responses:
        '200':
          description: The jobs, in the natural order of their names.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/JobList'}
        '400': {$ref: '#/components/responses/Invalid'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/jobs/{job}:
    get:
      operationId: getJob
      summary: A job's status
      x-role: reader
      parameters:
        - $ref: '#/components/parameters/job'
        - $ref: '#/components/parameters/uid'
        - $ref: '#/components/parameters/wait'
        - {name: revision, in: query, schema: {type: integer, minimum: 0}, description: "With wait, answers once the job's revision is past this one"}
      responses:
        '200':
          description: The job. Only a request that does not wait gets unfetched, unprotected and locality.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Job'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '410': {$ref: '#/components/responses/Gone'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}
    put:
      operationId: submitJob
      summary: Submit a job for daemon agents
      description: The answer is 409 if a job with another spec has the name.
      x-role: admin
      parameters:
        - $ref: '#/components/parameters/job'
        - $ref: '#/components/parameters/uid'
      requestBody: {$ref: '#/components/requestBodies/JobSpec'}
      responses:
        '200':
          description: The job exists with the same spec.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Job'}
        '201':
          description: The job is new.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Job'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '410': {$ref: '#/components/responses/Gone'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}
    delete:
      operationId: deleteJob
      summary: Remove a job, whatever its state
      x-role: admin
      parameters:
        - $ref: '#/components/parameters/job'
        - $ref: '#/components/parameters/uid'
      responses:
        '200': {$ref: '#/components/responses/Done'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '410': {$ref: '#/components/responses/Gone'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/jobs/{job}/join:
    post:
      operationId: joinJob
      summary: Create or join a job of launchers
      description: This is what coordctl run sends. It replaces a job of the same name that is over, or has no launchers left.
      x-role: admin
      parameters:
        - $ref: '#/components/parameters/job'
        - $ref: '#/components/parameters/uid'
        - $ref: '#/components/parameters/wait'
      requestBody: {$ref: '#/components/requestBodies/JobSpec'}
      responses:
        '200':
          description: Other launchers have made the job.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Job'}
        '201':
          description: The job is new.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Job'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '410': {$ref: '#/components/responses/Gone'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/jobs/{job}/answers:
    post:
      operationId: postAnswer
      summary: Hand over what a supervisor says of its workers
      description: This is what an agent sends. It is passed on to the coordinator that asked, and dropped if none is waiting.
      x-role: admin
      parameters:
        - $ref: '#/components/parameters/job'
        - $ref: '#/components/parameters/uid'
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, description: "The Go package api's Answer"}
      responses:
        '200': {$ref: '#/components/responses/Done'}
        '400': {$ref: '#/components/responses/Invalid'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/jobs/{job}/restart:
    post:
      operationId: restartJob
      summary: End a generation, so that the next begins
      x-role: admin
      parameters:
        - $ref: '#/components/parameters/job'
        - $ref: '#/components/parameters/uid'
        - {name: generation, in: query, schema: {type: integer, minimum: 0}, description: "The generation to end, by default the current one. If it has passed, nothing happens. If an earlier job has had the name, it needs uid"}
      responses:
        '200': {$ref: '#/components/responses/Done'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '410': {$ref: '#/components/responses/Gone'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/jobs/{job}/plan:
    get:
      operationId: getPlan
      summary: A job's latest plan, also when its generation has ended
      x-role: reader
      parameters:
        - $ref: '#/components/parameters/job'
        - $ref: '#/components/parameters/uid'
      responses:
        '200':
          description: The plan, node by node.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Plan'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '410': {$ref: '#/components/responses/Gone'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/jobs/{job}/last-plan:
    get:
      operationId: getLastPlan
      summary: The plan that a job had when it succeeded or failed
      x-role: reader
      parameters:
        - $ref: '#/components/parameters/job'
        - $ref: '#/components/parameters/uid'
      responses:
        '200':
          description: The plan. Those of the last 50 jobs are kept, unless they are very large.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/LastPlan'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/jobs/{job}/logs:
    get:
      operationId: getLogs
      summary: The workers' recent output, fetched from their nodes
      x-role: reader
      parameters:
        - $ref: '#/components/parameters/job'
        - $ref: '#/components/parameters/uid'
        - $ref: '#/components/parameters/rank'
        - {name: generation, in: query, schema: {type: integer, minimum: 0}, description: By default the latest}
        - {name: after, in: query, schema: {type: string}, example: "0:1200,1:64", description: "Pairs RANK:END from an earlier answer, to get only what follows it"}
      responses:
        '200':
          description: What the nodes gave within 4 s. It has at most 64 KiB of one rank, and about 2 MiB in all.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Logs'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '410': {$ref: '#/components/responses/Gone'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/jobs/{job}/pids:
    get:
      operationId: getPIDs
      summary: The workers' process ids, fetched from their nodes
      x-role: reader
      parameters:
        - $ref: '#/components/parameters/job'
        - $ref: '#/components/parameters/uid'
      responses:
        '200':
          description: What the nodes gave within 4 s.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PIDs'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '410': {$ref: '#/components/responses/Gone'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/jobs/{job}/failures:
    get:
      operationId: listFailures
      summary: The latest failures of the jobs that have had a name, deleted ones too
      x-role: reader
      parameters:
        - $ref: '#/components/parameters/job'
      responses:
        '200':
          description: Up to 8 failures, the oldest first.
          content:
            application/json:
              schema:
                type: object
                required: [failures]
                properties:
                  failures: {type: array, items: {$ref: '#/components/schemas/PastFailure'}}
        '400': {$ref: '#/components/responses/Invalid'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/jobs/{job}/plan/groups:
    get:
      operationId: getPlanGroups
      summary: The groups of a job's latest plan
      x-role: reader
      parameters:
        - $ref: '#/components/parameters/job'
        - $ref: '#/components/parameters/uid'
        - {name: kind, in: query, schema: {type: string}, description: "The kinds of group that are wanted, separated by commas; by default all"}
      responses:
        '200':
          description: The groups.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/GroupList'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '410': {$ref: '#/components/responses/Gone'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/jobs/{job}/plan/endpoints:
    get:
      operationId: getEndpoints
      summary: Paddle's PADDLE_TRAINER_ENDPOINTS for a job's latest plan
      x-role: reader
      parameters:
        - $ref: '#/components/parameters/job'
        - $ref: '#/components/parameters/uid'
        - {name: generation, in: query, schema: {type: integer, minimum: 0}, description: "Refuses any other generation, with 410"}
      responses:
        '200':
          description: Every rank's address and port, separated by commas. It is empty for another framework, and if it would be too long for an environment variable.
          content:
            text/plain:
              schema: {type: string}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '410': {$ref: '#/components/responses/Gone'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/jobs/{job}/plan/rank-table:
    get:
      operationId: getRankTable
      summary: The HCCL rank table of a job's latest plan
      x-role: reader
      parameters:
        - $ref: '#/components/parameters/job'
        - $ref: '#/components/parameters/uid'
        - {name: generation, in: query, schema: {type: integer, minimum: 0}, description: "Refuses any other generation, with 410"}
      responses:
        '200':
          description: The file that RANK_TABLE_FILE names. If the devices lack the addresses that it needs, the answer is 409.
          content:
            application/json:
              schema: {type: object}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '410': {$ref: '#/components/responses/Gone'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/jobs/{job}/stacks:
    get:
      operationId: getStacks
      summary: The Python stacks of a job's workers
      description: The job's supervisors are asked, and waited for for up to 4 s.
      x-role: reader
      parameters:
        - $ref: '#/components/parameters/job'
        - $ref: '#/components/parameters/uid'
        - {name: rank, in: query, schema: {type: integer}, description: "Only this rank, with all of its threads"}
      responses:
        '200':
          description: What the nodes have answered.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Stacks'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '410': {$ref: '#/components/responses/Gone'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/jobs/{job}/live-groups:
    get:
      operationId: getLiveGroups
      summary: The process groups that a job's workers have built
      description: The job's supervisors are asked, and waited for for up to 4 s.
      x-role: reader
      parameters:
        - $ref: '#/components/parameters/job'
        - $ref: '#/components/parameters/uid'
      responses:
        '200':
          description: What the nodes have answered.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/LiveGroups'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '410': {$ref: '#/components/responses/Gone'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/jobs/{job}/ranks:
    get:
      operationId: listRanks
      summary: Every assignment of a job's latest plan
      x-role: reader
      parameters:
        - $ref: '#/components/parameters/job'
        - $ref: '#/components/parameters/uid'
      responses:
        '200':
          description: The assignments, without their environments. None counts as fetched.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/RankList'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '410': {$ref: '#/components/responses/Gone'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/nodes:
    get:
      operationId: listNodes
      summary: Every node
      x-role: reader
      parameters:
        - {name: Prefer, in: header, schema: {type: string, enum: [return=minimal]}, description: "Leaves out the labels, the devices that are free of trouble, and whether a device is usable or held"}
      responses:
        '200':
          description: The nodes, in the natural order of their names.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/NodeList'}
        '400': {$ref: '#/components/responses/Invalid'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/nodes/{node}:
    delete:
      operationId: forgetNode
      summary: Remove every record of nodes that have gone for good
      description: Each must be lost, and in no job's plan. Its drain and its devices' faults go too.
      x-role: admin
      parameters:
        - $ref: '#/components/parameters/nodeName'
      responses:
        '200': {$ref: '#/components/responses/Done'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/nodes/{node}/drain:
    put:
      operationId: drainNode
      summary: Move nodes' ranks elsewhere and keep new ones off them
      description: >-
        A drain holds for every daemon and launcher of the name, also for those started later.
        Up to 120 nodes are drained in one write, which costs a job one generation.
      x-role: admin
      parameters:
        - $ref: '#/components/parameters/nodeName'
        - {name: reason, in: query, description: One line that is shown wherever the drain is, schema: {type: string, maxLength: 200}}
      responses:
        '200': {$ref: '#/components/responses/Done'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}
    delete:
      operationId: undrainNode
      summary: Put nodes back in service, and clear their devices' faults and any hold
      x-role: admin
      parameters:
        - $ref: '#/components/parameters/nodeName'
      responses:
        '200': {$ref: '#/components/responses/Done'}
        '400': {$ref: '#/components/responses/Invalid'}
        '404': {$ref: '#/components/responses/NotFound'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/events:
    get:
      operationId: listEvents
      summary: What has changed, and why
      x-role: reader
      parameters:
        - {name: job, in: query, schema: {type: string}, description: "Only the events of jobs with this name"}
        - {name: after, in: query, schema: {type: integer, minimum: 0}, description: "Only the events after this sequence number"}
        - $ref: '#/components/parameters/wait'
      responses:
        '200':
          description: The events, oldest first. The latest 2,000 are kept, and beyond those the latest 100 of each job.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/EventList'}
        '400': {$ref: '#/components/responses/Invalid'}
        '503': {$ref: '#/components/responses/NotYet'}
        default: {$ref: '#/components/responses/Refused'}

  /v1/cluster:
    get:
      operationId: getCluster
      summary: What an agent needs to know before it registers
      x-role: reader
      responses:
        '200':
          description: The cluster.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Cluster'}
        '400': {$ref: '#/components/responses/Invalid'}
        default: {$ref: '#/components/responses/Refused'}

  /:
    get:
      operationId: getDashboard
      summary: The dashboard
      security: []
      responses:
        '200':
          description: Its page.
          content:
            text/html: {schema: {type: string}}
        default: {$ref: '#/components/responses/Refused'}

  /assets/{file}:
    get:
      operationId: getDashboardFile
      summary: One of the dashboard's files
      security: []
      parameters:
        - {name: file, in: path, required: true, schema: {type: string}}
      responses:
        '200':
          description: The file.
          content:
            text/javascript: {schema: {type: string}}
            text/css: {schema: {type: string}}
            image/svg+xml: {schema: {type: string}}
        '404': {$ref: '#/components/responses/NotFound'}
        default: {$ref: '#/components/responses/Refused'}
