// A message to an Amazon SQS queue, in its JSON protocol. The recipient, if there is one, names the queue.
import { randomUUID } from 'node:crypto';
import { awsSigner } from '../../clients/aws/client.ts';
import { dig, jsonOf, textIn } from '../../clients/http/replies.ts';
import { parseAddress } from '../../clients/http/requests.ts';
import { deliver, requestOptionsOf } from './request.ts';
import type { Service } from './service.ts';

/** SQS refuses a whole message for one character that XML cannot hold. */
const FORBIDDEN = /[^\t\n\r -\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/gu;

export const sqs: Service = (options, { recipient, text, block, selfService }) => {
  const queue = recipient.trim() || options.required('queue');
  const hasKey = selfService || options.optional('key') !== undefined;
  if (selfService && options.optional('key') === undefined) {
    throw new Error("key and secret must be set: a namespace's own settings cannot use the controller's AWS identity");
  }
  const credentials = hasKey
    ? { accessKeyId: options.required('key'), secretAccessKey: options.required('secret') }
    : undefined;
  const isFifo = queue.endsWith('.fifo');
  const attributes = Object.entries(block.map('messageAttributes').texts()).filter(([, value]) => value !== '');
  const message = {
    MessageBody: text.replace(FORBIDDEN, '\uFFFD'),
    MessageGroupId: isFifo ? block.required('messageGroupId') : block.optional('messageGroupId'),
    // The same for each try, so that the queue keeps one.
    MessageDeduplicationId: isFifo ? randomUUID() : undefined,
    MessageAttributes: Object.fromEntries(
      attributes.map(([name, StringValue]) => [name, { DataType: 'String', StringValue }]),
    ),
  };
  const policy = requestOptionsOf(options);

  return async (courier) => {
    const identity = { service: 'sqs', region: options.text('region').trim(), credentials };
    const { settings, sign } = await awsSigner(identity, { ...courier, now: Date.now });
    const { region, trust } = settings;
    const { AWS_ENDPOINT_URL_SQS, AWS_ENDPOINT_URL } = courier.environment;
    const usual = `https://sqs.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
    const address = options.text('endpointUrl') || AWS_ENDPOINT_URL_SQS || AWS_ENDPOINT_URL || usual;
    const url = parseAddress(address, 'endpointUrl');
    const call = async (action: string, input: object): Promise<unknown> => {
      const headers = { 'content-type': 'application/x-amz-json-1.0', 'x-amz-target': `AmazonSQS.${action}` };
      const request = sign({ method: 'POST', url, headers, body: JSON.stringify(input) });
      return jsonOf(await deliver(request, { ...policy, trust }, courier));
    };
    const found = await call('GetQueueUrl', { QueueName: queue, QueueOwnerAWSAccountId: options.optional('account') });
    await call('SendMessage', { QueueUrl: textIn(dig(found, 'QueueUrl'), 'a QueueUrl'), ...message });
  };
};
