openapi: 3.1.0
info:
  title: s1edge
  version: "1"
  description: >-
    The routes of a robot's own dashboard, and of a fleet's. A robot's refusal comes with status 200, so always read
    `ok`. Ignore fields that you do not know. What a robot says is text, and must be shown as text.
servers: [{url: /}]
security: [{token: []}]

paths:
  /api/robots:
    get:
      operationId: listRobots
      summary: The status of every robot, by name
      responses:
        "200":
          description: The robots. Without a broker, none is live.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Robot"}}}}
          links:
            robot: {operationId: getRobot, parameters: {robot: "$response.body#/0/robot"}}
        "401": &unauthorized {$ref: "#/components/responses/Unauthorized"}
        "403": &forbidden {$ref: "#/components/responses/Forbidden"}

  /api/robots/{robot}:
    get:
      operationId: getRobot
      summary: One robot's status, with the token that a command must quote
      parameters: [&robot {$ref: "#/components/parameters/robot"}]
      responses:
        "200":
          description: The robot. Believe it only if it is live.
          content: {application/json: {schema: {$ref: "#/components/schemas/Robot"}}}
          links:
            start:
              operationId: command
              parameters: {robot: "$response.body#/robot"}
              requestBody: {command: start, token: "$response.body#/token"}
            reset:
              operationId: command
              parameters: {robot: "$response.body#/robot"}
              requestBody: {command: reset, token: "$response.body#/token"}
            outcome:
              operationId: getOutcome
              parameters: {robot: "$response.body#/robot", run: "$response.body#/run"}
        "401": *unauthorized
        "403": *forbidden
        "404": &missing {$ref: "#/components/responses/NotFound"}

  /api/robots/{robot}/command:
    post:
      operationId: command
      summary: Start, stop or otherwise command a robot. This can move it
      parameters: [*robot, &press {$ref: "#/components/parameters/press"}]
      requestBody:
        required: true
        description: Up to 16 KiB.
        content:
          application/json:
            schema: {anyOf: [{$ref: "#/components/schemas/Stop"}, {$ref: "#/components/schemas/Command"}]}
      responses:
        "200":
          description: Whether the robot carried it out. If no answer came from the robot, it still may have.
          content: {application/json: {schema: {$ref: "#/components/schemas/CommandAnswer"}}}
          links:
            outcome:
              operationId: getOutcome
              parameters: {robot: "$response.body#/robot", run: "$response.body#/run"}
        "400": &bad {$ref: "#/components/responses/BadRequest"}
        "401": *unauthorized
        "403": *forbidden
        "404": *missing
        "429": &busy {$ref: "#/components/responses/Busy"}

  /api/robots/{robot}/outcomes/{run}:
    get:
      operationId: getOutcome
      summary: How one of a robot's last 16 runs stands, or how it ended
      parameters:
        - *robot
        - &run {name: run, in: path, required: true, schema: {type: string, minLength: 1}}
        - name: wait
          in: query
          description: The most seconds to wait for any outcome but `running`. Hanging up stops nothing.
          schema: {type: integer, minimum: 0, maximum: 3600, default: 0}
      responses:
        "200":
          description: The outcome.
          content: {application/json: {schema: {$ref: "#/components/schemas/Outcome"}}}
        "400": *bad
        "401": *unauthorized
        "403": *forbidden
        "404": *missing
        "429": *busy

  /api/robots/{robot}/dismiss:
    post:
      operationId: dismiss
      summary: Forget a robot that cannot be heard, once a person has seen that it is safe
      parameters: [*robot]
      responses:
        "200":
          description: Whether it was forgotten.
          content: &answer {application/json: {schema: {$ref: "#/components/schemas/Answer"}}}
        "401": *unauthorized
        "403": *forbidden
        "404": *missing

  /api/robots/{robot}/images/{digest}:
    get:
      operationId: getImage
      summary: A frame that a record or a handoff names
      parameters:
        - *robot
        - {name: digest, in: path, required: true, description: Its SHA-256., schema: {type: string, minLength: 1}}
        - {name: run, in: query, description: A past run to look in., schema: {type: string}}
      responses:
        "200": {description: The frame., content: {image/jpeg: {}}}
        "401": *unauthorized
        "403": *forbidden
        "404": *missing

  /api/stop:
    post:
      operationId: stopAll
      summary: Stop every robot
      parameters: [*press]
      responses:
        "200":
          description: Whether every robot confirmed. A fleet's answer takes 2 s or more, and the stops do not wait for it.
          content: {application/json: {schema: {$ref: "#/components/schemas/StopAnswer"}}}
        "401": *unauthorized
        "403": *forbidden

  /api/runs:
    get:
      operationId: listRuns
      summary: A robot's last 100 runs, newest first. A fleet's dashboard has none
      responses:
        "200":
          description: The runs.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Run"}}}}
          links:
            records: {operationId: getRun, parameters: {run: "$response.body#/0/id"}}
        "401": *unauthorized
        "403": *forbidden
        "429": *busy

  /api/runs/{run}:
    get:
      operationId: getRun
      summary: A run's header, and the last 2 MB of its trace
      parameters: [*run]
      responses:
        "200":
          description: The records, whose other fields are those of the trace's format.
          content:
            application/json:
              schema:
                type: array
                items: {type: object, required: [type], properties: {type: {type: string}}, additionalProperties: true}
        "401": *unauthorized
        "403": *forbidden
        "404": *missing
        "429": *busy

  /api/openapi.yaml:
    get:
      operationId: getDescription
      summary: This file
      responses:
        "200": {description: The file., content: {application/yaml: {}}}
        "401": *unauthorized
        "403": *forbidden

  /metrics:
    get:
      operationId: getMetrics
      summary: Metrics, in Prometheus's text format
      responses:
        "200": {description: The metrics., content: &text {text/plain: {}}}
        "401": *unauthorized
        "403": *forbidden
        "429": *busy

  /healthz:
    get:
      operationId: getHealth
      summary: Whether this program is well. A robot that has stopped, as it should, is healthy
      responses:
        "200": {description: It is., content: *answer}
        "401": *unauthorized
        "403": *forbidden
        "503": {description: "The sentinel or the broker is lost, or the program is ending.", content: *answer}

  /api/stream:
    get:
      operationId: openStream
      summary: The page's WebSocket, whose frames may change. Its first message gives the token
      security: []
      responses:
        "101": {description: The stream is open.}
        "400": {description: The request is no WebSocket handshake., content: *text}
        "403": *forbidden

  /:
    get:
      operationId: getPage
      summary: The page
      security: []
      responses:
        "200": {description: The page., content: {text/html: {}}}
        "403": *forbidden

  /{file}:
    get:
      operationId: getPageFile
      summary: One of the page's files
      security: []
      parameters: [{name: file, in: path, required: true, schema: {type: string, minLength: 1}, example: main.js}]
      responses:
        "200": {description: The file., content: {text/html: {}, text/css: {}, text/javascript: {}, image/svg+xml: {}}}
        "301": {description: "`index.html` is at `/`."}
        "403": *forbidden
        "404": {description: There is no such file., content: *text}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: The dashboard's token. One on loopback may be started without.}

  parameters:
    robot: {name: robot, in: path, required: true, schema: {type: string, minLength: 1}, example: arm}
    press:
      name: press
      in: query
      description: Copies of a stop that share this, within a second, count as one.
      schema: {type: string}

  responses:
    BadRequest: {description: The request cannot be read., content: *answer}
    Unauthorized: {description: The dashboard's token is missing or wrong., content: *answer}
    Forbidden: {description: "The Host or the Origin is foreign, or the dashboard is view-only.", content: *answer}
    Busy: {description: Too many requests of this kind are under way., content: *answer}
    NotFound:
      description: There is no such thing. A path that fits no route is answered in plain text.
      content: {application/json: {schema: {$ref: "#/components/schemas/Answer"}}, text/plain: {}}

  schemas:
    Stop:
      description: A stop is obeyed whatever else it says.
      type: object
      required: [command]
      properties: {command: {const: stop}}

    Command:
      description: It is the robot that judges the values, and refuses with `ok` false. A null is as good as left out.
      type: object
      required: [token]
      additionalProperties: false
      properties:
        command:
          type: [string, "null"]
          examples: [start, reset, pause, resume, choose, abort, remember, auto]
          description: One of start, reset, pause, resume, choose, abort, remember and auto.
        token: {type: string, minLength: 1, description: From the status. It lasts 8 s or until the state changes.}
        id: {type: [string, "null"], description: A robot's own dashboard refuses one that it has had before.}
        task: {type: [string, "null"], description: For start. By default the first.}
        goal: {type: [string, "null"], description: "For start, in place of a task."}
        action: {type: [string, "null"], description: For choose.}
        params: {type: [object, "null"], description: For start and choose.}
        memory: {type: [object, "null"], description: For remember.}
        "on": {type: [boolean, "null"], description: For auto.}

    Answer:
      type: object
      required: [ok]
      properties:
        ok: &flag {type: boolean}
        robot: &string {type: string}
        error: {type: string, description: Why it is not ok.}

    CommandAnswer:
      type: object
      required: [ok]
      properties:
        ok: *flag
        robot: *string
        error: *string
        run: {type: string, description: The run that a start began. It is absent if the dashboard never heard of that run.}

    StopAnswer:
      type: object
      required: [ok, robots]
      properties:
        ok: *flag
        robot: {type: string, description: Absent from a stop of all.}
        error: {type: string, description: Why some robots may have been missed.}
        robots: {type: [array, "null"], items: {$ref: "#/components/schemas/Answer"}}

    Outcome:
      type: object
      required: [ok, robot, run, outcome]
      properties:
        ok: {type: boolean, description: "The task is done, and the robot confirmed that it was at rest."}
        robot: *string
        run: *string
        outcome:
          enum: [completed, incomplete, failed, stopped, unconfirmed, waiting, running, lost]
          description: After waiting, running or lost, the run may go on. Unconfirmed calls for the power switch.
        reason: *string
        detail: *string

    Robot:
      type: object
      required: [robot, live, instance, simulated, serving, state, reason, token, auto, task, goal, step, gate, tasks, goals, memory]
      properties:
        robot: *string
        live: {type: boolean, description: The robot is heard. Otherwise the rest may be of any age.}
        stop_error: {type: string, description: Why this dashboard's last stop was not confirmed.}
        instance: {type: string, description: A mark of the robot's process.}
        simulated: *flag
        serving: {type: boolean, description: It takes start.}
        version: *string
        file_sha256: *string
        state: {type: string, description: "idle, running, paused, waiting, stopped or offline; empty if unreadable."}
        reason: {type: string, description: "The cause of a stop or a wait, or how the last run ended."}
        detail: *string
        aborted: *flag
        unconfirmed: {type: boolean, description: "It should be still, and a device is in doubt."}
        stopping: {type: boolean, description: A stop is under way.}
        starting: {type: boolean, description: "It is unconfirmed at the start of a run, which goes on if the device confirms."}
        devices:
          type: array
          items:
            type: object
            required: [name, connected, stopped]
            properties: {name: *string, connected: *flag, stopped: *flag, kept: *flag, why: *string}
        token: {type: string, description: What a command must quote. It is not the dashboard's token.}
        stops: {type: object, additionalProperties: &count {type: integer}, description: By cause.}
        auto: {type: boolean, description: It may start a task by itself.}
        retry_in_ms: &number {type: number}
        triggers:
          type: array
          items:
            type: object
            required: [name, task, rule]
            properties:
              {name: *string, task: *string, rule: *string, next: &time {type: string, format: date-time}, last: *time, skipped: *string}
        run: {type: string, description: The present or last run.}
        start_id: {type: string, description: The id of the command that started that run.}
        ended:
          description: The last run to end. It outlasts a reset and the next start.
          type: object
          required: [run, stop_confirmed, end]
          properties: {run: *string, start_id: *string, stop_confirmed: *flag, end: {$ref: "#/components/schemas/End"}}
        task: *string
        params: &fields {type: [object, "null"]}
        goal: *string
        step: *count
        pausing: *flag
        handoff: {$ref: "#/components/schemas/Handoff"}
        gate:
          type: object
          required: [read, write, destructive, finish]
          properties: {read: *number, write: *number, destructive: *number, finish: *number}
        tasks: &strings {type: [array, "null"], items: *string}
        goals: {type: [object, "null"], additionalProperties: *string, description: By task.}
        task_params: {type: object, additionalProperties: &params {type: [array, "null"], items: {$ref: "#/components/schemas/Param"}}}
        memory: *fields
        memory_values: {type: object, additionalProperties: *strings}
        memory_unsure: *string
        start_poses: {type: object, additionalProperties: *strings}
        heartbeat_ms: *number
        supervisors: *strings
        warning: *string

    Param:
      type: object
      required: [name, kind]
      properties:
        name: *string
        kind: *string
        instructions: *string
        options: {type: array, items: {type: object, required: [value], properties: {value: {}, meaning: *string}}}
        optional: *flag
        default: {}
        from: *string
        when: *string

    Handoff:
      description: What a waiting robot asks of a person.
      type: object
      required: [reason, detail, step, pick, odds, facts, judgments, offers]
      properties:
        reason: *string
        detail: *string
        step: *count
        pick: {type: object, required: [action, params], properties: {action: *string, params: *fields}}
        odds: {type: [array, "null"], items: {type: object, required: [action, p], properties: {action: *string, p: *number}}}
        facts: *fields
        images:
          type: array
          items: {type: object, required: [name, sha256], properties: {name: *string, sha256: *string, age_ms: *number}}
        judgments: {type: [array, "null"], items: {type: object, required: [of, p], properties: {of: *string, p: *number}}}
        offers:
          type: [array, "null"]
          items:
            type: object
            required: [name, description, risk]
            properties:
              name: *string
              description: *string
              risk: *string
              why: *string
              gate: *number
              repeats: *count
              disabled: *flag
              params: *params
              when: *string
              steps: *strings
              expect: *string
              remember: *strings

    Run:
      type: object
      required: [id, time, goal, simulated]
      properties:
        id: *string
        time: *time
        goal: *string
        simulated: *flag
        end: {$ref: "#/components/schemas/End", description: "Absent if it is running, or was cut short."}

    End:
      description: The last record of a trace. It does not say whether the stop was confirmed.
      type: object
      required: [type, time, status, reason, detail, steps, executed, goal_met]
      properties:
        type: *string
        time: *time
        status: {enum: [completed, incomplete, failed, stopped]}
        reason: *string
        detail: *string
        steps: *count
        executed: *count
        goal_met: {type: [boolean, "null"]}
        aborted: *flag
