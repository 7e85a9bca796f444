// Cuts lines of C, C++, Fortran and Python into tokens. Every pattern matches without going back,
// so the time is linear in the text.

export type Kind = "comment" | "string" | "number" | "keyword" | "directive";
export type Token = [text: string, kind?: Kind];

interface Language {
  /** Has a group for each kind but keyword, and `word` and `opening`, as it needs them. */
  pattern: RegExp;
  keywords: Set<string>;
  ignoresCase?: boolean;
  /** What ends each opening that may run over several lines. */
  closings?: Record<string, [string, Kind]>;
}

const ESCAPED_STRING = /"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?/.source;
const COMMON = /(?<number>\.?\d(?:[eEdD][+-]|'\d|[\w.])*)|(?<word>[A-Za-z_]\w*)/.source;
const HASH = /^\s*#\s*(?:pragma[^/]*|\w+)/.source;

function language(keywords: string, ...patterns: string[]): Language {
  const pattern = new RegExp([...patterns, COMMON].join("|"), "g");
  return { pattern, keywords: new Set(keywords.split(/\s+/)) };
}

const C: Language = {
  ...language(
    `alignas auto bool break case catch char class const consteval constexpr continue decltype
     default delete do double else enum explicit extern false final float for friend goto if inline
     int long mutable namespace new noexcept nullptr operator override private protected public
     register restrict return short signed sizeof static static_assert static_cast struct switch
     template this throw true try typedef typename union unsigned using virtual void volatile while`,
    String.raw`(?<directive>${HASH})|(?<comment>//.*)|(?<opening>/\*)|(?<string>${ESCAPED_STRING})`,
  ),
  closings: { "/*": ["*/", "comment"] },
};

const PYTHON: Language = {
  ...language(
    `False None True and as assert async await break class continue def del elif else except
     finally for from global if import in is lambda nonlocal not or pass raise return try while
     with yield`,
    String.raw`(?<directive>^\s*@[\w.]+)|(?<comment>#.*)|(?<opening>"""|''')`,
    `(?<string>${ESCAPED_STRING})`,
  ),
  closings: { '"""': ['"""', "string"], "'''": ["'''", "string"] },
};

function fortran(commentStart: string): Language {
  return {
    ...language(
      `allocatable allocate associate block call case character class close common complex
       concurrent contains continue cycle data deallocate dimension do double elemental else elseif
       end enddo endif exit external forall function goto if implicit integer intent interface
       logical module none only open optional parameter pointer precision print private procedure
       program public pure read real recursive result return save select stop subroutine target
       then type use where while write`,
      String.raw`(?<directive>${HASH}|(?:${commentStart})\$.*)|(?<comment>(?:${commentStart}).*)`,
      `(?<string>"[^"]*"?|'[^']*'?)`,
    ),
    ignoresCase: true,
  };
}

const LANGUAGES: [RegExp, Language][] = [
  [/\.(c|cc|cpp|cxx|c\+\+|cu|cuh|h|hh|hip|hpp|hxx|inl|ipp|tcc|tpp)$/i, C],
  [/\.(f|for|ftn|f77|fpp)$/i, fortran("!|^[cC*]")],
  [/\.f(90|95|03|08|18)$/i, fortran("!")],
  [/\.(py|pyx|pxd)$/i, PYTHON],
];

/** Goes through a file's lines in order. A file of another language stays plain. */
export class Highlighter {
  private readonly language?: Language;
  private closing?: [string, Kind];

  constructor(path: string) {
    this.language = LANGUAGES.find(([ending]) => ending.test(path))?.[1];
  }

  /** Lines are missing here, so nothing is known to be open. */
  skip(): void {
    this.closing = undefined;
  }

  tokens(line: string): Token[] {
    if (!this.language) return [[line]];
    const { pattern, keywords, ignoresCase, closings } = this.language;
    const tokens: Token[] = [];
    let done = 0;
    const add = (end: number, kind?: Kind): void => {
      if (end > done) tokens.push([line.slice(done, end), kind]);
      done = end;
    };
    for (pattern.lastIndex = 0; ;) {
      if (this.closing) {
        const [text, kind] = this.closing;
        const at = line.indexOf(text, pattern.lastIndex);
        add((pattern.lastIndex = at < 0 ? line.length : at + text.length), kind);
        if (at >= 0) this.closing = undefined;
      }
      const found = pattern.exec(line);
      if (!found?.groups) break;
      const { word, opening, ...kinds } = found.groups;
      if (word && !keywords.has(ignoresCase ? word.toLowerCase() : word)) continue;
      add(found.index);
      const kind = Object.keys(kinds).find((key) => kinds[key]) ?? "keyword";
      if (opening) this.closing = closings?.[opening];
      else add(pattern.lastIndex, kind as Kind);
    }
    add(line.length);
    return tokens;
  }
}
