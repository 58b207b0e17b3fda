import { SaxesParser } from 'saxes';

export class Element {
  readonly children: Element[] = [];
  text = '';

  constructor(readonly name: string) {}

  all(name: string): Element[] {
    return this.children.filter((child) => child.name === name);
  }

  /** Empty if there is no such child. */
  textOf(name: string): string {
    return this.children.find((child) => child.name === name)?.text ?? '';
  }
}

/** The root element, or undefined if the text is not a whole document. */
export function parseXml(text: string): Element | undefined {
  const open = [new Element('')];
  const parser = new SaxesParser();
  const addText = (more: string): void => void (open[open.length - 1].text += more);
  parser.on('opentag', ({ name }) => {
    const element = new Element(name);
    open[open.length - 1].children.push(element);
    open.push(element);
  });
  parser.on('text', addText);
  parser.on('cdata', addText);
  parser.on('closetag', () => void open.pop());
  try {
    // A slow copy keeps its connection alive with spaces.
    parser.write(text.trimStart()).close();
  } catch {
    return undefined;
  }
  return open[0].children[0];
}

export function escapeXml(text: string): string {
  return text.replace(/[<>&]/g, (sign) => `&#${sign.charCodeAt(0)};`);
}
