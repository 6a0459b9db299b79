// Every op of `arith`, `math` and `index`, and literals at the edges of their types.
func.func @integers(%a: i32, %b: i32, %n: index, %c: i1) {
  %addi = arith.addi %a, %b : i32
  %subi = arith.subi %a, %b : i32
  %muli = arith.muli %a, %b : i32
  %divsi = arith.divsi %a, %b : i32
  %divui = arith.divui %a, %b : i32
  %remsi = arith.remsi %a, %b : i32
  %remui = arith.remui %a, %b : i32
  %floordivsi = arith.floordivsi %a, %b : i32
  %ceildivsi = arith.ceildivsi %a, %b : i32
  %ceildivui = arith.ceildivui %a, %b : i32
  %andi = arith.andi %a, %b : i32
  %ori = arith.ori %a, %b : i32
  %xori = arith.xori %a, %b : i32
  %shli = arith.shli %a, %b : i32
  %shrsi = arith.shrsi %a, %b : i32
  %shrui = arith.shrui %a, %b : i32
  %minsi = arith.minsi %a, %b : i32
  %minui = arith.minui %a, %b : i32
  %maxsi = arith.maxsi %a, %b : i32
  %maxui = arith.maxui %a, %b : i32
  %absi = math.absi %a : i32
  %ctlz = math.ctlz %a : i32
  %cttz = math.cttz %a : i32
  %ctpop = math.ctpop %a : i32
  %eq = arith.cmpi eq, %a, %b : i32
  %ne = arith.cmpi ne, %a, %b : i32
  %slt = arith.cmpi slt, %a, %b : i32
  %sle = arith.cmpi sle, %a, %b : i32
  %sgt = arith.cmpi sgt, %a, %b : i32
  %sge = arith.cmpi sge, %a, %b : i32
  %ult = arith.cmpi ult, %a, %b : i32
  %ule = arith.cmpi ule, %a, %b : i32
  %ugt = arith.cmpi ugt, %a, %b : i32
  %uge = arith.cmpi uge, %a, %b : i32
  %ipowi = math.ipowi %a, %b : i32
  %wraps = arith.addi %a, %b overflow<nsw, nuw> {test.note} : i32
  %exact = arith.divsi %a, %b exact : i32
  %sum, %carry = arith.addui_extended %a, %b : i32, i1
  %signed:2 = arith.mulsi_extended %a, %b : i32
  %unsigned:2 = arith.mului_extended %signed#0, %signed#1 : i32
  %select = arith.select %c, %a, %b {test.note} : i32
  %extsi = arith.extsi %a {test.note} : i32 to i100
  %extui = arith.extui %a : i32 to i33
  %trunci = arith.trunci %a overflow<nuw> : i32 to i3
  %cast = arith.index_cast %a : i32 to index
  %castui = arith.index_castui %n : index to i32
  %bits = arith.bitcast %a : i32 to f32
  return
}

func.func @floats(%x: f32, %y: f32, %a: i32) {
  %addf = arith.addf %x, %y : f32
  %subf = arith.subf %x, %y : f32
  %mulf = arith.mulf %x, %y : f32
  %divf = arith.divf %x, %y : f32
  %remf = arith.remf %x, %y : f32
  %minimumf = arith.minimumf %x, %y : f32
  %maximumf = arith.maximumf %x, %y : f32
  %minnumf = arith.minnumf %x, %y : f32
  %maxnumf = arith.maxnumf %x, %y : f32
  %copysign = math.copysign %x, %y : f32
  %powf = math.powf %x, %y : f32
  %sqrt = math.sqrt %x : f32
  %absf = math.absf %x : f32
  %floor = math.floor %x : f32
  %ceil = math.ceil %x : f32
  %trunc = math.trunc %x : f32
  %round = math.round %x : f32
  %roundeven = math.roundeven %x : f32
  %exp = math.exp %x : f32
  %exp2 = math.exp2 %x : f32
  %log = math.log %x : f32
  %log2 = math.log2 %x : f32
  %log10 = math.log10 %x : f32
  %tanh = math.tanh %x : f32
  %rsqrt = math.rsqrt %x : f32
  %sin = math.sin %x : f32
  %cos = math.cos %x : f32
  %erf = math.erf %x : f32
  %false = arith.cmpf false, %x, %y : f32
  %oeq = arith.cmpf oeq, %x, %y : f32
  %ogt = arith.cmpf ogt, %x, %y : f32
  %oge = arith.cmpf oge, %x, %y : f32
  %olt = arith.cmpf olt, %x, %y : f32
  %ole = arith.cmpf ole, %x, %y : f32
  %one = arith.cmpf one, %x, %y : f32
  %ord = arith.cmpf ord, %x, %y : f32
  %ueq = arith.cmpf ueq, %x, %y : f32
  %ugt = arith.cmpf ugt, %x, %y : f32
  %uge = arith.cmpf uge, %x, %y : f32
  %ult = arith.cmpf ult, %x, %y : f32
  %ule = arith.cmpf ule, %x, %y : f32
  %une = arith.cmpf une, %x, %y : f32
  %uno = arith.cmpf uno, %x, %y : f32
  %true = arith.cmpf true, %x, %y : f32
  %negf = arith.negf %x fastmath<fast> : f32
  %fma = math.fma %x, %y, %x fastmath<reassoc,nnan,contract> {test.note} : f32
  %fpowi = math.fpowi %x, %a : f32, i32
  %extf = arith.extf %x : f32 to f64
  %truncf = arith.truncf %x to_nearest_even : f32 to bf16
  %sitofp = arith.sitofp %a : i32 to f16
  %uitofp = arith.uitofp %a : i32 to f32
  %fptosi = arith.fptosi %x : f32 to i8
  %fptoui = arith.fptoui %x : f32 to i8
  return
}

func.func @constants() {
  %true = arith.constant {test.note} true
  %c-1_i1 = arith.constant -1 : i1
  %c255 = arith.constant 255 : i8
  %c-128 = arith.constant -128 : i8
  %hex = arith.constant 0xDEADbeef : i32
  %untyped = arith.constant 7
  %least = arith.constant -9223372036854775808 : index
  %wide = arith.constant -340282366920938463463374607431768211457 : i200
  %tenth = arith.constant 1.000000e-01 : f32
  %third = arith.constant 0.3333333333333333 : f64
  %zero = arith.constant -0.0 : f32
  %tiny = arith.constant 1.0e-45 : f32
  %huge = arith.constant 1.0e300 : f64
  %half = arith.constant 65504. : f16
  %infinity = arith.constant 0xFF800000 : f32
  %nan = arith.constant 0x7FC1 : bf16
  %poison = ub.poison {test.note} : i32
  %undef = llvm.mlir.undef : f32
  %llvm_poison = llvm.mlir.poison : i8
  %llvm = llvm.mlir.constant(3 : index) : i64
  return
}

func.func @indices(%i: index, %j: index) {
  %one = index.constant 1
  %yes = index.bool.constant true
  %less = index.cmp ult(%i, %j)
  %casts = index.casts %i : index to i32
  %castu = index.castu %casts : i32 to index
  %add = index.add %i, %j
  %sub = index.sub %i, %j
  %mul = index.mul %i, %j
  %divs = index.divs %i, %j
  %divu = index.divu %i, %j
  %ceildivs = index.ceildivs %i, %j
  %ceildivu = index.ceildivu %i, %j
  %floordivs = index.floordivs %i, %j
  %rems = index.rems %i, %j
  %remu = index.remu %i, %j
  %maxs = index.maxs %i, %j
  %maxu = index.maxu %i, %j
  %mins = index.mins %i, %j
  %minu = index.minu %i, %j
  %shl = index.shl %i, %j
  %shrs = index.shrs %i, %j
  %shru = index.shru %i, %j
  %and = index.and %i, %j
  %or = index.or %i, %j
  %xor = index.xor %i, %j
  return
}
