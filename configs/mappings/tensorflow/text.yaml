- {op: StringJoin, shapes: "[] | [s...], ...", to: tensorflow.StringJoin, attributes: [separator]}
- {op: StaticRegexFullMatch, to: regex_full_match, attributes: [pattern]}
- {op: RegexFullMatch, shapes: "[...], []", to: regex_full_match, properties: {pattern: {input: 1}}}

- op: StringToNumber
  to: tensorflow.StringToNumber
  properties: {to: {attribute: out_type, adapter: tensorflow_dtype, default: float32}}
