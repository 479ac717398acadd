# x * sigmoid(beta * x). The input 0 is the foreign op's first.
- op: BetaSwish
  expand:
    - {name: scaled, to: mul, inputs: [0, {attribute: beta, default: 1}]}
    - {name: gate, to: sigmoid, inputs: [scaled]}
    - {to: mul, inputs: [0, gate]}
