import { expect } from 'chai';
import { ICONS, renderTable } from '../../../cli/terminal/style.ts';

describe('renderTable', () => {
  it('aligns by terminal columns: two for a wide character or an emoji, one for an icon, none for an accent', () => {
    const icons = Object.values(ICONS).map(({ text }) => text);
    const rows = ['abcd', '日本', '🚀', 'e\u0301', ...icons].map((text) => [text, '|']);
    const want = ['abcd  |', '日本  |', '🚀    |', 'e\u0301     |', ...icons.map((icon) => `${icon}     |`)];
    expect(renderTable(rows)).to.deep.equal(want);
  });
});
