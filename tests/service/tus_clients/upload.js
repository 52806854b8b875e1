// node upload.js ENDPOINT FILE: uploads a stream of unknown length, then uploads again and deletes.
import { createReadStream, readFileSync } from "node:fs";
import { PassThrough } from "node:stream";
import { Upload } from "tus-js-client";

const [endpoint, file] = process.argv.slice(2);

function upload(source, options) {
  return new Promise((resolve, reject) => {
    const started = new Upload(source, {
      endpoint,
      chunkSize: 1000,
      retryDelays: [0, 100, 500],
      metadata: { classify: "label" },
      onError: reject,
      onSuccess: () => resolve(started.url),
      ...options,
    });
    started.start();
  });
}

const resumed = await upload(readFileSync(file), { uploadDataDuringCreation: true });
const deferred = await upload(createReadStream(file).pipe(new PassThrough()), { uploadLengthDeferred: true });
const deleted = await upload(readFileSync(file), { overridePatchMethod: true });
await Upload.terminate(deleted);
console.log(JSON.stringify({ resumed, deferred, deleted }));
