# The bodies. A test holds those that are named for a Go type to that type's fields.
components:
  schemas:
    Refusal:
      type: object
      required: [error]
      properties:
        error: {$ref: '#/components/schemas/Error'}
    Error:
      type: object
      required: [code, message]
      properties:
        code:
          type: string
          enum: [invalid, unauthorized, forbidden, not_found, method_not_allowed, conflict, gone, too_large, internal, waiting, unavailable]
        message: {type: string}
        no_ranks: {type: boolean, description: "With waiting, the job is running without this node."}
    Health:
      type: object
      required: [status]
      properties:
        status: {type: string, enum: [ok]}

    Assignment:
      description: One rank's view of a plan. Its secondary_device is its second device, or else its first.
      type: object
      required: [job, uid, generation, rank, world_size, local_rank, local_world_size, node, node_rank, nodes,
        master_addr, master_port, backend, device, secondary_device, threads, interop_threads, coordinates]
      properties:
        job: {type: string}
        uid: {type: string}
        generation: {type: integer}
        rank: {type: integer}
        world_size: {type: integer}
        local_rank: {type: integer}
        local_world_size: {type: integer}
        node: {type: string}
        node_rank: {type: integer}
        nodes: {type: integer}
        master_addr: {type: string}
        master_port: {type: integer}
        backend: {type: string}
        device: {$ref: '#/components/schemas/Device'}
        secondary_device: {$ref: '#/components/schemas/Device'}
        devices: {type: array, items: {$ref: '#/components/schemas/Device'}, description: "All of the rank's devices, if it has several"}
        visible_devices: {type: array, items: {$ref: '#/components/schemas/DeviceRef'}, description: "The devices of the mask in env, by ordinal"}
        threads: {type: integer, description: "The node's usable cores divided among its workers, and at least 1"}
        interop_threads: {type: integer, description: "Half of threads, and at least 1"}
        coordinates: {type: object, additionalProperties: {type: integer}, description: The rank's place on every axis of every mesh}
        meshes: {type: array, items: {$ref: '#/components/schemas/Mesh'}, description: "The layout's axes in order, with their sizes in this generation. Not in a list of ranks"}
        env: {type: object, additionalProperties: {type: string}, description: Always applied}
        env_defaults: {type: object, additionalProperties: {type: string}, description: Applied only where the variable is unset}
        warnings: {type: array, items: {type: string}, description: "What had to be left out of env, or will not work"}
    RankList:
      type: object
      required: [ranks]
      properties:
        ranks: {type: array, items: {$ref: '#/components/schemas/Assignment'}}

    DeviceInfo:
      description: What stays true of a device while its machine is up.
      type: object
      required: [kind, index, name, memory_total_mib]
      properties:
        kind: {type: string, example: gpu}
        vendor: {type: string, example: nvidia}
        index: {type: integer, description: The device's number on its machine}
        uuid: {type: string}
        partition: {type: string}
        name: {type: string}
        memory_total_mib: {type: integer}
        pci_address: {type: string}
        numa_node: {type: integer}
        cpus: {type: string, description: The nearest cores, example: "0-23,48-71"}
        interface: {type: string, description: The nearest network interface}
        rdma: {type: string, description: The nearest RDMA device}
        compute_capability: {type: string}
        tf32: {type: boolean, description: True from compute capability 8.0}
        mig: {type: boolean}
        nvlink_domain: {type: string}
        physical_id: {type: integer}
        ip: {type: string}
        super_pod_id: {type: string}
        super_device_id: {type: string}
        mask_by_uuid: {type: boolean, description: Its machine has lost a device and so masks name it by UUID}
        luid: {type: string}
        simulated: {type: boolean}
    Device:
      allOf:
        - $ref: '#/components/schemas/DeviceInfo'
        - type: object
          required: [ordinal]
          properties:
            ordinal: {type: integer, description: The device's place in the visible list that env sets}
    DeviceRef:
      type: object
      required: [index]
      properties:
        index: {type: integer}
        uuid: {type: string}
        partition: {type: string}
        pci_address: {type: string}

    RankMap:
      description: One rank's groups, by the names of their communicators.
      type: object
      additionalProperties: {$ref: '#/components/schemas/RankGroup'}
    RankGroup:
      type: object
      required: [group_name, group_rank, global_ranks]
      properties:
        group_name: {type: string}
        group_rank: {type: integer, description: The rank's place in global_ranks}
        global_ranks: {type: array, items: {type: integer}}
    GroupList:
      type: object
      required: [world_size, groups]
      properties:
        world_size: {type: integer}
        groups: {type: array, items: {$ref: '#/components/schemas/Group'}, description: In an order in which all ranks can create them}
    Group:
      type: object
      required: [comm_name, group_name, global_ranks]
      properties:
        comm_name: {type: string}
        group_name: {type: string}
        global_ranks: {type: array, items: {type: integer}}

    JobSpec:
      description: What a user asks for. It needs nodes, or min_nodes and max_nodes.
      type: object
      required: [name]
      properties:
        name: {type: string}
        nodes: {type: integer}
        min_nodes: {type: integer}
        max_nodes: {type: integer}
        last_call: {type: string, example: 10s}
        spares: {type: integer}
        procs_per_node: {type: integer}
        devices_per_proc: {type: integer}
        device: {type: string, example: "gpu:0,1"}
        device_ids: {type: string, enum: [index, uuid]}
        allow_busy: {type: boolean}
        select: {$ref: '#/components/schemas/Select'}
        parallel: {$ref: '#/components/schemas/Parallel'}
        meshes: {type: array, items: {$ref: '#/components/schemas/Mesh'}}
        keep_within: {type: object, additionalProperties: {type: string}, example: {tp: node}}
        framework: {type: string, enum: [torch, paddle, mindspore, jax]}
        role: {type: string}
        hang_timeout: {type: string, description: "How long no rank may advance before the generation is ended, or auto", example: 10m}
        max_restarts: {type: integer}
        env: {type: object, additionalProperties: {type: string}}
    Select:
      type: object
      properties:
        names: {type: string, example: "gpu[01-08]"}
        labels: {type: object, additionalProperties: {type: string}}
    Parallel:
      description: Megatron's layout.
      type: object
      properties:
        tp: {type: integer}
        pp: {type: integer}
        cp: {type: integer}
        dp: {type: integer}
        ep: {type: integer}
        etp: {type: integer}
        order: {type: string, description: "The axes, fastest first. One of size 1 may be left out"}
        instances: {type: integer, description: "Of the distributed optimizer. It must divide dp × cp, and the experts' dp"}
        hcp: {type: array, items: {type: integer}, description: "Levels that multiply to cp, fastest first"}
    Mesh:
      type: object
      required: [axes]
      properties:
        axes: {type: array, items: {type: string}, description: Slowest first, example: [dp=-1, tp=4]}
        groups: {type: object, additionalProperties: {type: array, items: {type: string}}}

    Job:
      type: object
      required: [name, uid, state, reason, generation, world_size, nodes, restarts, created, spec, revision]
      properties:
        name: {type: string}
        uid: {type: string}
        state: {type: string, enum: [waiting, running, degraded, succeeded, failed]}
        reason: {type: string}
        generation: {type: integer, description: 0 until the job has formed}
        world_size: {type: integer}
        nodes: {type: integer}
        restarts: {type: integer, description: The generations that workers' failures have cost}
        created: {type: string, format: date-time}
        launched: {type: boolean, description: Whether the job belongs to coordctl run}
        spec: {$ref: '#/components/schemas/JobSpec'}
        revision: {type: integer, description: "Rises when the state, reason, generation or spares change"}
        arrived: {type: string, description: The hostlist of the nodes that are ready for a job that has yet to form}
        unfit: {type: string, description: "The hostlist of such a job's launchers that have come, but can have no ranks"}
        spares: {type: array, items: {type: string}}
        failure: {$ref: '#/components/schemas/Failure'}
        restart_at: {type: string, format: date-time, description: Set while a job that keeps failing waits before its next generation}
        commands: {type: array, items: {$ref: '#/components/schemas/Command'}, description: "What the job's launchers run, one for each program"}
        stall: {$ref: '#/components/schemas/Stall'}
        faulted_generation: {type: integer, description: The latest generation that a node's fault has ended}
        slow: {type: array, items: {$ref: '#/components/schemas/SlowRank'}}
        timing: {$ref: '#/components/schemas/Timing'}
        unfetched: {type: string, description: The ranks that have not fetched their assignment, example: "3,8-15"}
        unprotected: {type: string, description: "The hostlist of the members that have never reached their peers, and so could not pause their workers if they were cut off"}
        locality: {type: array, items: {$ref: '#/components/schemas/Locality'}}
    JobList:
      type: object
      required: [jobs]
      properties:
        jobs: {type: array, items: {$ref: '#/components/schemas/Job'}}
    Command:
      type: object
      required: [line, digest, program]
      properties:
        line: {type: string, description: "The command as a shell would take it, cut short if it is long"}
        digest: {type: string, description: Equal for two commands only if every argument is}
        program: {type: string}
        varies: {type: boolean, description: Whether the members give the program different arguments}
    Failure:
      description: The earliest error in the latest generation that had one.
      type: object
      required: [generation, rank, status, node]
      properties:
        generation: {type: integer}
        rank: {type: integer}
        status: {type: integer}
        signal: {type: string}
        output: {type: string}
        log: {type: string, description: "The end of both of the worker's streams, in a PastFailure only"}
        time: {type: string, format: date-time, description: When the error came to light}
        peer_lost: {type: boolean, description: Whether the error only tells of another worker's going}
        leaving: {type: boolean, description: "Only between a supervisor and its agent, where it gives notice of a planned move"}
        out_of_memory: {type: boolean, description: Whether the kernel's out-of-memory killer ended the worker}
        hang: {type: string, description: "Set if the worker did not fail but held the others up, and says how"}
        node: {type: string}
    Stall:
      description: Set while none of a job's ranks advances.
      type: object
      required: [since, verdict, summary, culprits]
      properties:
        since: {type: string, format: date-time, description: When a rank last advanced}
        verdict: {type: string, enum: [working, stalled, stopped, mismatch, deadlock, network, absent]}
        summary: {type: string}
        ranks: {type: string, description: Every culprit, example: "3,8-15"}
        culprits: {type: array, items: {$ref: '#/components/schemas/Culprit'}, description: The first few}
        waits: {type: array, items: {$ref: '#/components/schemas/Wait'}, description: Those nearest to the culprits first}
        more_waits: {type: integer, description: How many waits are left out}
    Culprit:
      type: object
      required: [rank, node, pid]
      properties:
        rank: {type: integer}
        node: {type: string}
        pid: {type: integer}
        doing: {type: string, example: holds the GIL}
        stack: {type: array, items: {type: string}, description: The innermost frame first, example: ["train.py:16 in main"]}
    Wait:
      description: Ranks that are blocked in an operation which others have not entered. Ranks are given in ranges.
      type: object
      required: [ranks, operation]
      properties:
        ranks: {type: string}
        for: {type: string}
        group: {type: string}
        members: {type: string}
        operation: {type: string, example: all_reduce}
    Stacks:
      type: object
      required: [generation, stacks]
      properties:
        generation: {type: integer}
        stacks: {type: array, items: {$ref: '#/components/schemas/Stack'}, description: The rarest first}
        missing: {type: object, additionalProperties: {type: string}, description: "By node, why its ranks are left out"}
    Stack:
      type: object
      required: [ranks, count, frames]
      properties:
        ranks: {type: string, example: "3,8-15"}
        count: {type: integer}
        note: {type: string, example: holds the GIL}
        frames: {type: array, items: {type: string}, description: "The main thread's, the innermost first"}
        threads: {type: array, items: {type: array, items: {type: string}}, description: "The other threads', if one rank was asked for"}
    LiveGroups:
      type: object
      required: [world_size, groups, locality]
      properties:
        world_size: {type: integer}
        groups:
          type: array
          items:
            type: object
            required: [comm_name, group_name, global_ranks]
            properties:
              comm_name: {type: string}
              group_name: {type: string}
              global_ranks: {type: array, items: {type: integer}}
        locality: {type: array, items: {$ref: '#/components/schemas/Locality'}}
        missing: {type: object, additionalProperties: {type: string}, description: "By node, why it has not answered"}
    SlowRank:
      type: object
      required: [rank, node, ratio]
      properties:
        rank: {type: integer}
        node: {type: string}
        ratio: {type: number, description: The time of a step over what it would be if the rank kept up}
    PastFailure:
      allOf:
        - $ref: '#/components/schemas/Failure'
        - {type: object, required: [job, uid], properties: {job: {type: string}, uid: {type: string}}}
    Logs:
      type: object
      required: [generation, ranks]
      properties:
        generation: {type: integer}
        ranks: {type: array, items: {$ref: '#/components/schemas/RankLog'}}
        more_ranks: {type: integer, description: How many ranks come after the first 256}
        missing: {type: object, additionalProperties: {type: string}, description: "By node, why it gave no answer"}
    RankLog:
      type: object
      required: [rank, node, text, end]
      properties:
        rank: {type: integer}
        node: {type: string}
        text: {type: string, description: Both of the worker's streams}
        skipped: {type: integer, description: How many bytes before the text are left out}
        end: {type: integer, description: How many bytes the worker had written at the end of the text}
    PIDs:
      type: object
      required: [generation, pids]
      properties:
        generation: {type: integer}
        pids: {type: array, items: {type: integer}, description: "By rank, with 0 where none is known"}
        missing: {type: object, additionalProperties: {type: string}, description: "By node, why it gave no answer"}
    Locality:
      description: How the groups of one kind sit on the network. A domain is a node's NVLink domain, else its leaf switch.
      type: object
      required: [kind, groups, in_node, in_domain, crossing]
      properties:
        kind: {type: string}
        groups: {type: integer}
        in_node: {type: integer}
        in_domain: {type: integer}
        crossing: {type: integer}
        tiers: {type: array, items: {$ref: '#/components/schemas/TierCrossing'}}
    TierCrossing:
      type: object
      required: [tier, crossing]
      properties:
        tier: {type: string, example: tier0}
        crossing: {type: integer}

    Plan:
      type: object
      required: [job, uid, generation, world_size, master_addr, master_port, nodes]
      properties:
        job: {type: string}
        uid: {type: string}
        generation: {type: integer}
        world_size: {type: integer}
        master_addr: {type: string}
        master_port: {type: integer}
        nodes: {type: array, items: {$ref: '#/components/schemas/PlanNode'}, description: By node rank}
    LastPlan:
      allOf:
        - $ref: '#/components/schemas/Plan'
        - {type: object, required: [locality], properties: {locality: {type: array, items: {$ref: '#/components/schemas/Locality'}}}}
    PlanNode:
      type: object
      required: [name, address, first_rank, ranks]
      properties:
        name: {type: string}
        address: {type: string}
        first_rank: {type: integer}
        ranks: {type: integer}
        devices: {type: array, items: {$ref: '#/components/schemas/DeviceInfo'}, description: "In local-rank order, the same number for each rank"}
        ports: {type: array, items: {type: integer}}
        topology: {type: array, items: {type: string}}
        nvlink_domain: {type: string}

    Node:
      description: A name that has a drain or device faults on record, but no agent, is listed as lost, with no address and no devices.
      type: object
      required: [name, state, address, boot_id, version, cores, devices]
      properties:
        name: {type: string}
        state: {type: string, enum: [ready, suspect, detached, lost]}
        reason: {type: string}
        address: {type: string}
        boot_id: {type: string}
        version: {type: string}
        drained: {type: boolean}
        drain_reason: {type: string}
        held_out: {type: boolean, description: "It keeps being lost, or its workers keep failing, and it gets no ranks for a while"}
        held_out_reason: {type: string}
        unfit: {type: string, description: "Why it can have no ranks: its health check fails, or a worker cannot be killed"}
        lease_only: {type: boolean, description: "Gossip has never reached it, so its lease decides alone"}
        launcher: {type: string, description: The job of a node that coordctl run registered}
        jobs: {type: array, items: {type: string}}
        cores: {type: integer}
        devices: {type: array, items: {$ref: '#/components/schemas/NodeDevice'}}
        prefer: {type: array, items: {type: string}}
        probe_failure: {type: string, description: "Why it cannot tell which accelerators it has, if it cannot"}
        notes: {type: array, items: {type: string}}
        labels: {type: object, additionalProperties: {type: string}}
        topology: {type: array, items: {type: string}, description: "The switches above the node, the top one first"}
        nvlink_domain: {type: string}
    NodeDevice:
      allOf:
        - $ref: '#/components/schemas/DeviceInfo'
        - type: object
          required: [health, usable]
          properties:
            health: {type: string, enum: [free, busy, failed]}
            usable: {type: boolean, description: Whether a new job could have it}
            reason: {type: string, description: "Why it is busy or has failed. A free device that has one is degraded"}
            job: {type: string, description: The job that holds it}
    NodeList:
      type: object
      required: [nodes]
      properties:
        nodes: {type: array, items: {$ref: '#/components/schemas/Node'}}

    Event:
      type: object
      required: [sequence, time, type, message]
      properties:
        sequence: {type: integer}
        time: {type: string, format: date-time}
        type: {type: string, description: "generation, roll_call, job, node, stall or slow; later versions may add more"}
        job: {type: string}
        uid: {type: string}
        generation: {type: integer}
        nodes: {type: string, description: The hostlist of the nodes concerned}
        message: {type: string}
        timing: {$ref: '#/components/schemas/Timing'}
    Timing:
      type: object
      description: The seconds from a fault to the next generation's first collective. It is filled in as the generation starts
      required: [noticing, stopping, planning, warm]
      properties:
        noticing: {type: number, description: Until the leader knew of the fault}
        stopping: {type: number, description: Until the old workers were gone}
        planning: {type: number, description: "Until the plan was published, with any wait for nodes or between restarts"}
        starting: {type: number, description: Until rank 0's node had its workers running}
        first_collective: {type: number, description: Until those workers had all issued a collective}
        warm: {type: boolean, description: Whether they came from standbys}
    EventList:
      type: object
      required: [events]
      properties:
        events: {type: array, items: {$ref: '#/components/schemas/Event'}}

    Cluster:
      type: object
      required: [store_id, format, version, leader, failure_timeout, etcd, gossip]
      properties:
        store_id: {type: string}
        protocol: {type: integer, description: Rises when agents come to rely on something that earlier coordinators do not do}
        format: {type: integer}
        version: {type: string}
        leader: {type: string, description: Empty while no coordinator leads}
        failure_timeout: {type: string, example: 5s}
        etcd: {$ref: '#/components/schemas/Etcd'}
        gossip: {type: array, items: {type: string}}
    Etcd:
      type: object
      required: [endpoints, prefix, embedded]
      properties:
        endpoints: {type: array, items: {type: string}}
        prefix: {type: string}
        embedded: {type: boolean}
