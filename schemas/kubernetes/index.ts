// Rewritten by `npm run schema:add`. A .json file is a whole schema; a .ts file lists the changes of one minor.
import v1_29 from './1.29.json' with { type: 'json' };
import v1_30 from './1.30.json' with { type: 'json' };
import v1_31 from './1.31.json' with { type: 'json' };
import v1_32 from './1.32.json' with { type: 'json' };
import v1_33 from './1.33.json' with { type: 'json' };
import v1_34 from './1.34.json' with { type: 'json' };
import v1_35 from './1.35.ts';
import v1_36 from './1.36.ts';
import v1_37 from './1.37.ts';

/** Oldest first. */
export const RELEASES: readonly unknown[] = [v1_29, v1_30, v1_31, v1_32, v1_33, v1_34, v1_35, v1_36, v1_37];
