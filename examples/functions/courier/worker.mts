// An ordinary Temporal worker. It imports nothing from offstage.
import { activityInfo, ApplicationFailure } from '@temporalio/activity';
import { NativeConnection, Worker } from '@temporalio/worker';

interface Call<Args> {
  args: Args;
  slots: Record<string, unknown>;
  results: Record<string, { ok: boolean; data: unknown }>;
}

async function book_courier({ args, slots }: Call<{ postcode: string }>) {
  if (!args.postcode.startsWith('10')) {
    // The type gives the result a status, which the pipeline branches on.
    throw ApplicationFailure.create({ type: 'http_422', message: 'outside the delivery area' });
  }
  // The activity's id is the call's idempotency key. Pass it to a real courier's API.
  const reference = activityInfo().activityId.slice(0, 6);
  return { reference, when: slots.fault === 'brakes' ? 'today' : 'tomorrow' };
}

const worker = await Worker.create({
  connection: await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS }),
  namespace: process.env.TEMPORAL_NAMESPACE,
  taskQueue: 'couriers',
  activities: { book_courier },
  shutdownGraceTime: '30s',
});
await worker.run();
