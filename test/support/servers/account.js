import { connectAsRoot } from '../connection.js';

export const ACCOUNT = { username: 'datax', password: 'Plum-4471' };

// No SUPER and no *_ADMIN: a job must work with what an application's account usually has.
const PRIVILEGES = `select, insert, update, delete, create, drop, alter, index, references, trigger, event,
  create temporary tables, lock tables, create view, show view, create routine, alter routine, execute`;

export async function createAccount(port) {
  const root = await connectAsRoot(port);
  try {
    // ''@'localhost' would be matched before 'datax'@'%'.
    for (const [host] of await root.query(`select host from mysql.user where user = ''`)) {
      await root.query(`drop user ''@?`, [String(host)]);
    }
    await root.query(`create user ?@'%' identified by ?`, [ACCOUNT.username, ACCOUNT.password]);
    await root.query(`grant ${PRIVILEGES} on *.* to ?@'%'`, [ACCOUNT.username]);
  } finally {
    root.close();
  }
}
