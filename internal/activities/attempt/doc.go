// Package attempt decides which worker may send a call, and until when, and gets
// its answer to Temporal. Both kinds of dispatch use it.
//
// Temporal starts another attempt when a worker falls silent. The worker may be dead,
// paused or cut off, or it may be Temporal that stalled. A read is just made again,
// and a task_queue tool rejoins its task. Any other call is a write, with these rules.
//
// Holders. The worker that sets out to send a write heartbeats and completes its
// activity by id, so it stays the holder whichever attempt Temporal is at.
//
// Watching. A later attempt first watches for the holder's heartbeat, and leaves the
// call to a holder that it hears. Otherwise it goes on in doubt: it repeats a safe call,
// asks the claim of a run_once call, and gives any other up as unknown.
//
// Announcing. A task can be lost on its way to a worker. So a write that has no claim and
// no permit heartbeats before it leaves, and an attempt that finds no heartbeat is in no doubt.
//
// Leases. A write leaves only soon after a moment at which Temporal still counted on its
// holder: so soon that no watch can have ended. A holder whose lease has lapsed sends
// nothing. It completes the activity as lapsed, and the session schedules another.
//
// Late answers. A holder that finds its activity gone signals its answer to the session.
package attempt
