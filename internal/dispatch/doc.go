// Package dispatch gets a call's request out sooner than an ordinary activity
// would. It changes when a request leaves, and never which. A session with plain
// dispatch uses none of it.
//
// The package is frozen: mend its faults, and add nothing. With 20 ms to Temporal
// it saves about 100 ms a turn. Simpler designs were slower, or hung after resets.
//
// # The protocol
//
// An ordinary activity is in history before it starts, so a retry knows that the
// request may have left. That costs three writes in a row. A Session saves them in
// two ways, and the Worker in the same process does the sending. Package attempt has
// the rules that hold for every write: its holder, its lease and its late answer.
//
// The short lane. A quick call is a local activity. That holds up queries, so the
// calls of one workflow task share laneBudget. One that is not back by then goes on,
// and an ordinary activity of the same name gets its answer.
//
// Sending ahead. A slow read-only call leaves from NameSendAhead, before its activity
// is scheduled. And while a step runs, its worker holds a copy of the engine. Given the
// answer, the copy predicts the next call, and the worker sends that: at once if it is
// read-only and follows a safe call, and otherwise when the answer is stored. A function
// is never sent ahead, since it would run in the context of another activity.
//
// Permits. A workflow task can be lost and run again, with its local activities. So
// a call that is not safe leaves only when history holds its permit: a random id for
// one request, which one worker process keeps in memory. That process sends the call,
// once. To any other the permit means that the call may have left. A reset makes a new
// run, in which the old permits are void.
//
// Leases. That of a write in the short lane runs from the start of its workflow task,
// and that of one sent ahead from the storing of its permit. Only serving the first attempt
// at the call's ordinary activity renews either.
//
// Commits. A Session stores its workflow task, and goes on in the next, before a write in
// the short lane: that stores its permit, and all that it was built from. It also does so
// when the task holds the answer of a call that is not safe, before the next call leaves
// or the next input begins, and when it holds any answer before the run closes.
//
// Couriers. The activity of a call with a permit has the permit as its id, and may go to
// any worker. One that lacks the permit leaves it open. The holder heartbeats and completes
// it by id, as lapsed if the call has not left. If the holder has died the heartbeat times
// out. A workflow task with a permit or its answer in it may be lost and run elsewhere, so
// the holder looks for that activity a second later, unless it has had the session's next task.
//
// # What it relies on, though Temporal does not promise it
//
//   - An activity that is cancelled in the task that schedules it ends at once, with no
//     worker, and the next workflow task comes back in the same response (commit).
//   - The markers of local activities and side effects are stored with their workflow
//     task or not at all, and a worker goes on only when that task has been taken.
//   - A run's history length is the same throughout a workflow task, and differs in the next.
//   - Replay compares an activity's id and type, but not its input or its timeouts.
//   - An activity can be completed by id before a worker starts it, and from a worker
//     that was never given it.
//   - A description of a session shows any workflow task that it has, stored or not.
//   - A request about an activity that does not exist makes the server drop its copy of
//     the session, and an update in progress with it. So a courier looks before it acts.
//   - The SDK gives a local activity its arguments as they are, even a dynamic activity.
//
// The tests in package workflows run each of these against a real server.
package dispatch
