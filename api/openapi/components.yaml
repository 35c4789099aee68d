# What the routes have in common, but for the schemas.
openapi: 3.0.3
security: [{token: []}, {}]
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: >-
        One of the tokens that `coordctl secret token` prints. An operation's x-role is the least role that may use it:
        reader, then worker, then admin. No token is needed on loopback where there is no secret,
        for reading from an agent on loopback, or for a worker on an agent's Unix socket.
        Since a browser is on loopback too, a request there with no token is refused if another site's page made it,
        or if its Host is neither localhost nor an IP address. An agent speaks TLS only if it listens beyond loopback.

  parameters:
    job: {name: job, in: path, required: true, schema: {type: string}, description: The job's name}
    nodeName: {name: node, in: path, required: true, schema: {type: string}, description: "A node's name, or a hostlist such as gpu[12-15]. If one of its nodes is unknown, none is changed"}
    uid: {name: uid, in: query, schema: {type: string}, description: "Refuses with 410 if the name now means another job, or none. Send it with generation and after, since each job counts from 1"}
    node: {name: node, in: query, schema: {type: string}, description: "The worker's node. A coordinator needs it unless it is given a rank"}
    rank: {name: rank, in: query, schema: {type: integer, minimum: 0}, description: A rank of the job}
    wait: {name: wait, in: query, schema: {type: string}, example: 60s, description: "How long to block for an answer, up to 1h. A bare number is seconds. A worker may wait for a job that does not exist yet"}
    after: {name: after, in: query, schema: {type: integer, minimum: 0}, description: Asks for a generation later than this one}
    format: {name: format, in: query, schema: {type: string, enum: [json, env], default: json}, description: env gives quoted export lines for a POSIX shell}

  requestBodies:
    JobSpec:
      required: true
      description: A job file of up to 1 MiB, in JSON, YAML or TOML. It may leave the name to the path. Defaults are filled in before two specs are compared.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/JobSpec'}

  responses:
    Assignment:
      description: The assignment, or with format=env its environment.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Assignment'}
        text/plain:
          schema: {type: string}
    Done:
      description: Done, or done before.
      content:
        application/json:
          schema: {type: object}
    Invalid:
      description: A parameter or the body is wrong, unknown or repeated.
      content: &refusal
        application/json:
          schema: {$ref: '#/components/schemas/Refusal'}
    NotFound:
      description: There is nothing of that name.
      content: *refusal
    Conflict:
      description: The request disagrees with the job as it stands.
      content: *refusal
    Gone:
      description: The job is over or deleted, or its name now means another job.
      content: *refusal
    TooLarge:
      description: The body is over 1 MiB, or a job file expands past a limit.
      content: *refusal
    NotYet:
      description: >-
        Ask again. The code is waiting if the job has nothing to give yet. It is unavailable if the server has no etcd,
        or if too many requests are waiting there: 1,024 on an agent, 32,768 on a coordinator, or half of its open files.
      headers:
        Retry-After: {required: true, schema: {type: integer}, description: Seconds}
      content: *refusal
    Refused:
      description: >-
        What any route may answer: 401 for a missing or wrong token, 403 for too low a role or another site's web page,
        and 500 for a fault in the server.
      content: *refusal
