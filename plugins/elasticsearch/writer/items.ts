// The body of a bulk request. It is kept as bytes, since an object for each row would outlive the request's wait.

import { GrowingBuffer } from 'datax-ts/files';

type Action = 'index' | 'update' | 'delete';

export interface Address {
  /** A probe has the server map a document's new fields. It names a revision that no document has, so nothing is stored. */
  action: Action | 'probe';
  id: string;
  routing?: string;
  version?: string;
}

export interface Item {
  row: number;
  action: Action;
  id: string;
  hasVersion: boolean;
}

const NO_REVISION = ',"if_seq_no":9007199254740991,"if_primary_term":9007199254740991';
const frame = (action: Action, beforeDocument: string, afterDocument: string): Buffer[] =>
  [`{"${action}":{"_id":`, beforeDocument, afterDocument].map((text) => Buffer.from(text));
const FRAMES = {
  index: frame('index', '}}\n', '\n'),
  probe: frame('index', `${NO_REVISION}}}\n`, '\n'),
  update: frame('update', '}}\n{"doc":', ',"doc_as_upsert":true}\n'),
  delete: frame('delete', '}}\n', ''),
};
const ROUTING = Buffer.from(',"routing":');
// Under `external`, a row that is sent again would conflict with itself.
const VERSION = Buffer.from(',"version_type":"external_gte","version":');
const NEWLINE = 0x0a;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;

export class Items {
  count = 0;
  private readonly body = new GrowingBuffer();
  private readonly rows: number[] = [];
  /** Each item starts at its own, and ends at the next. */
  private readonly starts = [0];

  get bytes(): Buffer {
    return this.body.content;
  }

  clear(): void {
    this.count = this.body.length = 0;
  }

  /** The document lies between `start` and `end` of `lines`. */
  add(row: number, { action, id, routing, version }: Address, lines?: Buffer, start = 0, end = 0): void {
    const { body } = this;
    const parts = FRAMES[action];
    body.append(parts[0]);
    this.putString(id);
    if (routing !== undefined) {
      body.append(ROUTING);
      this.putString(routing);
    }
    if (version !== undefined && action !== 'probe') {
      body.append(VERSION);
      body.reserve(version.length);
      for (let at = 0; at < version.length; at++) body.bytes[body.length++] = version.charCodeAt(at);
    }
    body.append(parts[1]);
    if (lines && action !== 'delete') {
      body.reserve(end - start);
      body.length += lines.copy(body.bytes, body.length, start, end);
      body.append(parts[2]);
    }
    this.end(row);
  }

  at(place: number): Item {
    const { bytes } = this.body;
    const start = this.starts[place];
    const line = JSON.parse(bytes.toString('utf8', start, bytes.indexOf(NEWLINE, start))) as object;
    const [action, members] = Object.entries(line)[0] as [Action, { _id: string }];
    return { row: this.rows[place], action, id: members._id, hasVersion: 'version' in members };
  }

  /** A copy of the items at these places. */
  pick(places: number[]): Items {
    const picked = new Items();
    for (const place of places) {
      picked.body.append(this.body.bytes.subarray(this.starts[place], this.starts[place + 1]));
      picked.end(this.rows[place]);
    }
    return picked;
  }

  private end(row: number): void {
    this.rows[this.count++] = row;
    this.starts[this.count] = this.body.length;
  }

  private putString(text: string): void {
    const { body } = this;
    body.reserve(text.length + 2);
    const { bytes } = body;
    let to = body.length;
    bytes[to++] = QUOTE;
    for (let at = 0; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code < 0x20 || code > 0x7f || code === QUOTE || code === BACKSLASH)
        return body.append(Buffer.from(JSON.stringify(text)));
      bytes[to++] = code;
    }
    bytes[to++] = QUOTE;
    body.length = to;
  }
}
