- op: [ScaledCube, Cube]
  framework: onnx
  domain: com.acme
  since: 1
  until: 1
  expand:
    - {name: cube, to: pow, inputs: [0], properties: {p: 3}}
    - {to: mul, inputs: [cube, {attribute: scale, default: 1}]}
