# Compton scattering at tree level, from spinors, over structs of four-momenta. The electron's mass and charge are 1.
using Lanework

struct FourMomentum
    e::Float64
    x::Float64
    y::Float64
    z::Float64
end

"The electron starts at rest, and all lies in the plane of x and z."
struct Scattering
    absorbed::FourMomentum
    emitted::FourMomentum
end

Base.:+(p::FourMomentum, q::FourMomentum) = FourMomentum(p.e + q.e, p.x + q.x, p.y + q.y, p.z + q.z)
Base.:-(p::FourMomentum) = FourMomentum(-p.e, -p.x, -p.y, -p.z)

"Feynman's slash of `p` times a spinor, in Dirac's basis."
function slash(p::FourMomentum, (a, b, c, d))
    up, down = complex(p.x, p.y), complex(p.x, -p.y)
    return (
        p.e * a - p.z * c - down * d, p.e * b - up * c + p.z * d, p.z * a + down * b - p.e * c, up * a - p.z * b - p.e * d,
    )
end

numerator(p::FourMomentum, spinor) = slash(p, spinor) .+ spinor
propagate(p::FourMomentum, spinor) = numerator(p, spinor) ./ (p.e^2 - p.x^2 - p.y^2 - p.z^2 - 1)
spinors(p::FourMomentum) = map(rest -> numerator(p, rest) ./ sqrt(p.e + 1), ((1, 0, 0, 0), (0, 1, 0, 0)))
polarisations(k::FourMomentum) = (FourMomentum(0, k.z / k.e, 0, -k.x / k.e), FourMomentum(0, 0, 1, 0))

"The squared amplitude, summed over spins and polarisations."
function squared_amplitude((; absorbed, emitted)::Scattering)
    p, total = FourMomentum(1, 0, 0, 0), 0.0
    for u in spinors(p), a in polarisations(absorbed), b in polarisations(emitted)
        current = slash(b, propagate(p + absorbed, slash(a, u))) .+ slash(a, propagate(p + -emitted, slash(b, u)))
        for v in spinors(p + absorbed + -emitted)
            total += abs2(sum(conj.(v) .* (1, 1, -1, -1) .* current))
        end
    end
    return total
end

function scattering(energy, angle)
    left = energy / (1 + energy * (1 - cos(angle)))
    return Scattering(FourMomentum(energy, 0, 0, energy), FourMomentum(left, left * sin(angle), 0, left * cos(angle)))
end

angles = range(0, π, 1000)
events = scattering.(1.5, angles)
found = map(compile(squared_amplitude, Scattering), events)

ratios = [event.emitted.e / event.absorbed.e for event in events]
klein_nishina = @. 8(ratios + 1 / ratios - sin(angles)^2)
println("the largest difference from Klein and Nishina's formula is ", maximum(abs, found - klein_nishina))
