- {op: Diag, shapes: "[..., _]", to: tensorflow.Diag}
- {op: DiagPart, shapes: "[..., _, _]", to: tensorflow.DiagPart}
- {op: MatrixBandPart, shapes: "[..., _, _], [], []", to: tensorflow.MatrixBandPart}

- op: [MatrixDiag, MatrixDiagV2]
  shapes: "[..., _], [] | [_], [], [], []"
  to: tensorflow.MatrixDiag
  properties: &left {align: LEFT_LEFT}
- op: [MatrixDiagPart, MatrixDiagPartV2]
  shapes: "[..., _, _], [] | [_], []"
  to: tensorflow.MatrixDiagPart
  properties: *left
- op: [MatrixSetDiag, MatrixSetDiagV2]
  shapes: "[..., _, _], [...], [] | [_]"
  to: tensorflow.MatrixSetDiag
  properties: *left

- op: MatrixDiagV3
  shapes: "[..., _], [] | [_], [], [], []"
  to: tensorflow.MatrixDiag
  attributes: [align]
- op: MatrixDiagPartV3
  shapes: "[..., _, _], [] | [_], []"
  to: tensorflow.MatrixDiagPart
  attributes: [align]
- op: MatrixSetDiagV3
  shapes: "[..., _, _], [...], [] | [_]"
  to: tensorflow.MatrixSetDiag
  attributes: [align]
